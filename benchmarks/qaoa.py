"""QAOA beside its controls, its trainer beside the peers, and annealing on DIMACS."""

import csv
import warnings
from functools import cache

import networkx as nx
import numpy as np

import qfr
from benchmarks.common import benchmark, data, run_peer, timed
from benchmarks.images import cpu_timed, extreme_pairs
from qfr.circuits import qaoa
from qfr.execution.runner import Runner
from qfr.optimize import Problem, Qaoa, predicted_energy, qaoa_angles, read_graph
from qfr.optimize.qaoa.objectives import independent_sets


@cache
def conflict_graphs():
    """Of each Extreme View pair, as `match_images` builds them."""
    return {
        name: qfr.match_images(first, second, "anneal", reads=1, check=False).graph.adjacency
        for name, first, second, _ in extreme_pairs()
    }


def neighbourhoods(size=18):
    """For each candidate, the graph of the best-ranked ones that agree with it, in random order."""
    found = {}
    for adjacency in conflict_graphs().values():
        for vertex, conflicts in enumerate(adjacency):
            others = np.setdiff1d(np.flatnonzero(~conflicts), vertex)[:size]
            graph = adjacency[np.ix_(others, others)]
            if len(others) >= 12 and graph.any():
                found[graph.tobytes()] = graph
    graphs = list(found.values())
    return [graphs[index] for index in np.random.default_rng(0).permutation(len(graphs))]


def greedy_fails(graph):
    problem = Problem.from_graph(graph)
    return problem.greedy().sum() < -independent_sets(problem.matrix, graph)[1].min()


@benchmark(one_thread=True)
def small_graphs():
    """real conflict graphs of 12 to 18 vertices, and those on which greedy search fails"""
    graphs = neighbourhoods()
    summarise(f"20 of {len(graphs)} graphs", graphs[:20])
    hard = [*filter(greedy_fails, graphs)]
    summarise(f"up to 40 of the {len(hard)} where greedy fails", hard[:40])


def summarise(title, graphs):
    rows = []
    for seed, graph in enumerate(graphs):
        with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
            ours = qfr.independent_set(graph, seed=seed).details
        paper = qfr.independent_set(graph, penalty="paper", seed=seed, check=False).details
        best = ours["reference_energy"]
        solved = ours["energy"], ours["energy_before_repair"], ours["controls"]["uniform"]
        chances = ours["optimum_probability"], paper["optimum_probability"]
        rows.append([*np.equal(solved, best), *chances, ours["uniform_probability"]])
    optimal, raw, control, ours, paper, uniform = np.array(rows).T
    print(
        f"{title}: optimal on {optimal.sum():.0f} of {len(rows)} ({raw.sum():.0f} before repair; "
        f"uniform control {control.sum():.0f}); probability {ours.mean():.3f}, "
        f"{ours.mean() / paper.mean():.0f}x the paper's QUBO ({paper.mean():.4f}), "
        f"{ours.mean() / uniform.mean():.1f}x uniform"
    )


@benchmark(one_thread=True)
def large_graphs():
    """the whole conflict graphs of the Extreme View pairs, beside the controls"""
    for name, adjacency in conflict_graphs().items():
        with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
            ours, seconds = cpu_timed(qfr.independent_set, adjacency, seed=0)
        facts = ours.details
        controls = {method: -energy for method, energy in facts["controls"].items()}
        print(
            f"{name}, {len(adjacency)} vertices: {len(ours.value)} in {seconds:.1f} s, "
            f"{-facts['sampled_energy']:.0f} of them from {ours.resources.runs} circuits; "
            f"{facts['reference_method']} {len(ours.reference)}; {controls}"
        )


@benchmark(one_thread=True)
def wide_angles():
    """angles with no state vector, and the predicted energy beside the state vector's"""
    for name, make in (
        ("3-regular", lambda size, seed: nx.random_regular_graph(3, size, seed)),
        ("random", lambda size, seed: nx.gnm_random_graph(size, 3 * size // 2, seed)),
    ):
        wide = Problem.from_graph(make(150, 0)).qubo()
        small = [Problem.from_graph(make(20, seed)).qubo() for seed in range(5)]
        for depth in (1, 2, 3):
            errors = []
            for Q in small:
                angles = qaoa_angles(Q, depth)
                exact = qfr.QaoaObjective(Q, depth).energy(angles)
                errors.append(abs(predicted_energy(Q, angles) / exact - 1))
            print(
                f"{name}, depth {depth}: {cpu_timed(qaoa_angles, wide, depth)[1]:.1f} CPU s for "
                f"150 vertices; at 20 vertices the prediction is off by at most {max(errors):.1e}"
            )


@benchmark(one_thread=True)
def wide_rehearsal():
    """es60fst01 as one circuit of depth 2: the mean of size less conflicts, before repair"""
    graph = read_graph(data("qoblib") / "es60fst01.gph").adjacency
    edges, solver = np.triu(graph), Qaoa(qubits=156, depth=2, mixer="standard")
    for backend in (None, "fake_fez", qfr.Device("fake_fez", twirl=True, decouple=True)):
        result, seconds = cpu_timed(qfr.independent_set, graph, solver, backend=backend, seed=0)
        (counts,) = result.raw
        bits = np.array([[int(bit) for bit in outcome[::-1]] for outcome in counts])
        weights = list(counts.values())
        score = np.average(bits.sum(axis=1) - np.sum(bits @ edges * bits, axis=1), 0, weights)
        means = np.average(bits, 0, weights)
        facts = result.details
        print(
            f"{backend}: {score:.1f}, product state {means.sum() - means @ edges @ means:.1f}, "
            f"uniform {len(edges) / 2 - edges.sum() / 4:.1f}; energy {facts['mean_energy']:.1f} "
            f"for {facts['predicted_energy']:.1f} predicted; size {len(result.value)}, "
            f"{result.status}, {seconds:.0f} CPU s; {facts['controls']}"
        )


@benchmark(one_thread=True)
def dimacs():
    """annealing on the DIMACS clique instances"""
    with (data("dimacs") / "best_known.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            graph = read_graph(data("dimacs") / f"{row['name']}.clq").complement()
            result, seconds = cpu_timed(qfr.independent_set, graph.adjacency, "anneal", seed=0)
            print(f"{row['name']}: {len(result.value)} of {row['best_known']}, {seconds:.1f} s")


def instance(size):
    rng = np.random.default_rng(size)
    edges = np.triu(rng.random((size, size)) < 0.3, 1)
    return Problem.from_graph(edges, penalty=2).qubo(), rng.uniform(0, 1, 6)


@benchmark(one_thread=True)
def objective_peer():
    """QaoaObjective beside QOKit and PennyLane Lightning, depth 3"""
    for size in (16, 20):
        matrix, angles = instance(size)
        objective = qfr.QaoaObjective(matrix, 3)
        (energy, gradient), both = timed(objective, angles, repeats=7)
        _, alone = timed(objective.energy, angles, repeats=7)

        def on_aer(at, matrix=matrix, energies=objective.energies):
            return Runner().distribution(qaoa(matrix, at), range(len(matrix)), {}) @ energies

        weights = {1: 4 / 5, 2: -1 / 5, 3: 4 / 105, 4: -1 / 280}
        slopes = [
            sum(w * (on_aer(angles + k * h) - on_aer(angles - k * h)) for k, w in weights.items())
            / 2e-3
            for h in 2e-3 * np.eye(6)
        ]
        print(
            f"{size} qubits: energy {alone * 1e3:.1f} ms, with gradient {both * 1e3:.1f} ms; off "
            f"Aer by {abs(energy - on_aer(angles)):.0e} and {np.abs(gradient - slopes).max():.0e}"
        )
        for name in ("qokit", "lightning"):
            peer = run_peer(name, matrix=matrix.tolist(), angles=angles.tolist())
            print(
                f"  {name}: {peer['alone'] / alone:.1f}x and {peer['both'] / both:.1f}x; its "
                f"energy differs by {abs(peer['energy'] - energy):.0e}"
            )


@benchmark(one_thread=True)
def objective_memory():
    """QaoaObjective at 26 qubits"""
    matrix, angles = instance(26)
    print(f"energy and gradient in {timed(qfr.QaoaObjective(matrix, 3), angles)[1]:.0f} s")
