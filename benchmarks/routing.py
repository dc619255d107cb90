"""One QAOA layer on fake_fez: qfr's compiler beside Qiskit's highest optimisation level."""

import time

import networkx as nx
import numpy as np
from qiskit.transpiler import generate_preset_pass_manager

import qfr
from benchmarks.common import benchmark, data
from qfr.circuits import qaoa


@benchmark(one_thread=True)
def routing():
    """CZ gates and two-qubit depth of one QAOA layer on fake_fez, beside Qiskit's level 3"""
    compiler = qfr.Device("fake_fez").compiler()
    for name in ("farm", "karate", "aves-sparrow-social", "es60fst01"):
        lines = (data("qoblib") / f"{name}.gph").read_text().splitlines()
        _compare(name, nx.Graph([line.split()[1:] for line in lines if line[0] == "e"]), compiler)
    counts = np.array([_compare(name, graph, compiler) for name, graph in _sparse_graphs()])
    ratios = counts[:, 0] / counts[:, 1]
    print(
        f"random graphs: {np.exp(np.log(ratios).mean()):.2f} of Qiskit's CZ in the geometric mean "
        f"({ratios.min():.2f} to {ratios.max():.2f}), {np.divide(*counts.sum(axis=0)):.2f} in all"
    )


def _sparse_graphs():
    for size in (30, 70, 110, 150):
        yield f"3-regular, {size}", nx.random_regular_graph(3, size, seed=size)
        yield f"mean degree 4, {size}", nx.gnm_random_graph(size, 2 * size, seed=size)
        yield f"scale-free, {size}", nx.barabasi_albert_graph(size, 2, seed=size)
        yield f"small-world, {size}", nx.watts_strogatz_graph(size, 4, 0.1, seed=size)


def _compare(name, graph, compiler):
    """Qiskit's figure is the best of five seeds."""
    circuit = qaoa(2 * np.triu(nx.to_numpy_array(graph)) - np.eye(len(graph)), [0.4, 0.3])
    start = time.process_time()
    ours = _size(compiler.compile(circuit, range(len(graph))).circuit)
    seconds = time.process_time() - start
    circuit.measure_all()
    managers = (
        generate_preset_pass_manager(3, compiler.backend, seed_transpiler=seed) for seed in range(5)
    )
    theirs = min(_size(manager.run(circuit)) for manager in managers)
    print(
        f"{name}: {ours[0]} CZ at depth {ours[1]} in {seconds:.1f} CPU s; Qiskit {theirs[0]} at "
        f"depth {theirs[1]} ({ours[0] / theirs[0]:.2f})"
    )
    return ours[0], theirs[0]


def _size(circuit):
    return circuit.count_ops()["cz"], circuit.depth(lambda item: len(item.qubits) == 2)
