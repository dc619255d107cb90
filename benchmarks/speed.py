"""Linear algebra beside the peers, in CPU seconds."""

import statistics
import time

import numpy as np
from qiskit import transpile
from qiskit_aer import AerSimulator

import qfr
from benchmarks.common import benchmark, run_peer
from qfr.circuits.estimation import tables
from qfr.execution import gate_by_gate, synthesise
from tests.matrices import random_matrix


def cpu_timed(function, *arguments, repeats=1):
    """The last return value, and the median CPU seconds, which other work disturbs less."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        value = function(*arguments)
        times.append(time.process_time() - start)
    return value, statistics.median(times)


@benchmark(one_thread=True)
def hhl_peer():
    """solve beside quantum-linear-solvers: each warms up on a 2x2 system, then solves once"""
    rng, warm_up = np.random.default_rng(0), ([[2.0, 1], [1, 3]], [1.0, -2])
    simulator = AerSimulator(method="statevector")

    def by_the_peers_route(matrix, b):
        circuit = synthesise(qfr.linalg.solution(matrix, b).circuit)
        circuit.save_statevector()
        simulator.run(transpile(circuit, simulator, optimization_level=0)).result()

    for size in (4, 16):
        matrix, b = random_matrix(rng, size, 10), rng.normal(size=size)
        peer = run_peer("hhl", matrix=matrix.tolist(), b=b.tolist(), warm_up=warm_up)
        x, whole = np.linalg.solve(matrix, b), sum(peer["seconds"])
        miss = np.linalg.norm(peer["direction"] - x / np.linalg.norm(x))
        stages = "build {:.2f}, transpile {:.2f}, run {:.2f}".format(*peer["seconds"])
        print(f"N={size}: peer {whole:.2f} CPU s ({stages}), error {miss:.1e}")
        for name, solve in [("transpiled", by_the_peers_route), ("qfr.solve", qfr.solve)]:
            solve(*warm_up)
            tables._smallest_fit.cache_clear()  # the other route has just fitted the same table
            with gate_by_gate():
                result, seconds = cpu_timed(solve, matrix, b)
            print(f"  {name}: {seconds * 1e3:.0f} ms, {whole / seconds:,.0f}x", result or "")


@benchmark(one_thread=True)
def qpca_peer():
    """QPCA beside qiskit-algorithms' PhaseEstimation, both from 100,000 shots a circuit"""
    shots, rows = 100_000, []
    qfr.QPCA(shots=shots).fit(np.eye(2))  # the peer's imports are not timed either
    for seed in range(7):
        rng = np.random.default_rng(seed)
        samples = rng.normal(size=(100, 8)) @ random_matrix(rng, 8, 3)
        covariance = np.cov(samples.T)
        fitted, seconds = cpu_timed(qfr.QPCA(shots=shots, seed=seed).fit, samples)
        peer = run_peer("phase_estimation", covariance=covariance.tolist(), shots=shots, seed=seed)
        result, truth = fitted.checks_[0], np.linalg.eigvalsh(covariance)
        values = np.abs(result.value[0] - truth).max() / truth[-1]
        miss = np.abs(truth - peer["eigenvalue"]).min() / truth[-1]
        rows.append([seconds, result.resources.runs, values, result.error, peer["seconds"], miss])
        print(f"seed {seed}: {_qpca_line(*rows[-1])}")
    print(f"median: {_qpca_line(*np.median(rows, axis=0))}")


def _qpca_line(seconds, circuits, values, with_vectors, peer_seconds, peer_error):
    return (
        f"qfr {seconds:.2f} s for {circuits:.0f} circuits, worst of 8 eigenvalues {values:.1e}, "
        f"with their vectors {with_vectors:.1e}; peer {peer_seconds:.2f} s for 1 circuit, its one "
        f"eigenvalue {peer_error:.1e}; {peer_seconds / seconds:.1f}x"
    )
