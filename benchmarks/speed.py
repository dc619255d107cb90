"""Speed beside the peers, and on large inputs."""

import subprocess
import sys
import tempfile

import numpy as np

import qfr
from benchmarks.common import benchmark, run_peer, timed
from tests.matrices import random_matrix


@benchmark(one_thread=True)
def hhl_peer():
    """solve beside quantum-linear-solvers, condition number 10"""
    rng, solve = np.random.default_rng(0), qfr.solve
    for size in (16, 8, 4, 2):
        matrix, b = random_matrix(rng, size, 10), rng.normal(size=size)
        _, first = timed(solve, matrix, b)
        result, warm = timed(solve, matrix, b, repeats=9)
        peer = run_peer("hhl", matrix=matrix.tolist(), b=b.tolist())
        miss = np.linalg.norm(
            peer["direction"] - result.reference / np.linalg.norm(result.reference)
        )
        print(
            f"N={size}: qfr {warm * 1e3:.1f} ms (first call {first * 1e3:.1f} ms), error "
            f"{result.error:.1e}; peer {peer['seconds']:.2f} s, error {miss:.1e}; "
            f"{peer['seconds'] / warm:.0f}x (first call {peer['seconds'] / first:.0f}x)"
        )


@benchmark(one_thread=True)
def qpca_peer():
    """QPCA beside qiskit-algorithms' PhaseEstimation"""
    rng, estimator = np.random.default_rng(0), qfr.QPCA(seed=0)
    for size in (8, 4):
        samples = rng.normal(size=(100, size)) @ random_matrix(rng, size, 3)
        _, first = timed(estimator.fit, samples)
        _, warm = timed(estimator.fit, samples, repeats=9)
        peer = run_peer("phase_estimation", covariance=np.cov(samples.T).tolist())
        values = estimator.explained_variance_
        print(
            f"N={size}: qfr {warm * 1e3:.1f} ms (first call {first * 1e3:.1f} ms), error "
            f"{estimator.checks_[0].error:.1e}; peer {peer['seconds']:.2f} s, error "
            f"{np.abs(values - peer['eigenvalue']).min() / values[0]:.1e}; "
            f"{peer['seconds'] / warm:.0f}x (first call {peer['seconds'] / first:.0f}x)"
        )


@benchmark
def large():
    """each routine on small and large matrices, condition number 20"""
    rng = np.random.default_rng(0)
    calls = {
        "encode": (qfr.encode, "general", (32, 256)),
        "solve": (lambda a: qfr.solve(a, a[0]), "definite", (32, 1024)),
        "solve, non-Hermitian": (lambda a: qfr.solve(a, a[0]), "general", (32, 1024)),
        "inv": (qfr.inv, "definite", (32, 128)),
        "eigh": (qfr.eigh, "indefinite", (64, 256)),
        "trace": (qfr.trace, "general", (32, 1024)),
        "det": (qfr.det, "definite", (32, 128)),
        "logdet, histogram": (lambda a: qfr.logdet(a, method="histogram"), "definite", (32, 1024)),
        "divergence": (lambda a: qfr.divergence(a, a + np.eye(len(a))), "definite", (32,)),
    }
    for name, (call, kind, sizes) in calls.items():
        for size in sizes:
            result, seconds = timed(call, random_matrix(rng, size, 20, kind))
            qubits = result.resources.qubits
            print(f"{name}, N={size}: {seconds:.2f} s, {qubits} qubits, {result.verdict}")


@benchmark
def commands():
    """whole commands, start-up included"""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/A.txt", random_matrix(np.random.default_rng(0), 16, 10))
        for line in ("--help", "solve A.txt A.txt", "trace A.txt", "det A.txt", "demo"):
            command = [sys.executable, "-m", "qfr", *line.split()]
            _, seconds = timed(subprocess.run, command, cwd=folder, capture_output=True, check=True)
            print(f"qfr {line}: {seconds:.2f} s")
