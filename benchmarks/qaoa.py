"""QAOA beside its controls, its trainer beside the peers, and annealing on DIMACS."""

import csv
from itertools import cycle, islice

import numpy as np

import qfr
from benchmarks.common import benchmark, data, run_peer, timed
from benchmarks.images import oxford_pairs
from qfr.circuits import qaoa
from qfr.execution.runner import Runner
from qfr.matching import candidates, conflict_graph, labelled_graph
from qfr.optimize import Exact, Problem, read_graph
from qfr.optimize.objectives import independent_sets
from tests.photographs import correct


def hard_pairs(limit, **options):
    """Conflict graphs of the Oxford pairs in which at least a tenth of candidates are false."""
    for title, first, second, truth in oxford_pairs():
        graphs = (labelled_graph(picture, points=600, tilts=2) for picture in (first, second))
        found = candidates(*graphs, limit=limit, **options)
        true = correct(found.coordinates, truth)
        if 0.1 <= true.mean() <= 0.9:
            yield title, conflict_graph(found).adjacency, true


def mixed_graphs(sources):
    """Endless subgraphs of 12 to 20 vertices, from 3 true candidates up to half."""
    rng = np.random.default_rng(0)
    for _, adjacency, true in cycle(sources):
        size = rng.integers(12, 21)
        right = rng.integers(3, size // 2 + 1)
        pools = (np.flatnonzero(true), right), (np.flatnonzero(~true), size - right)
        chosen = rng.permutation(np.concatenate([rng.choice(*pool, False) for pool in pools]))
        yield adjacency[np.ix_(chosen, chosen)]


def greedy_fails(graph):
    problem = Problem.from_graph(graph)
    return problem.greedy().sum() < -independent_sets(problem.matrix, graph)[1].min()


@benchmark(one_thread=True)
def small_graphs():
    """conflict graphs of 12 to 20 true and false candidates, before repair"""
    graphs = mixed_graphs(list(hard_pairs(800, ranking="similarity")))
    summarise("100 graphs", list(islice(graphs, 100)))
    summarise("those of 20,000 where greedy fails", [*filter(greedy_fails, islice(graphs, 20_000))])


def summarise(title, graphs):
    rows = []
    for seed, graph in enumerate(graphs):
        ours = qfr.independent_set(graph, seed=seed).details
        paper = qfr.independent_set(graph, mixer="standard", penalty="paper", seed=seed).details
        solved = ours["proven_optimal"], ours["controls"]["uniform"] == ours["reference_energy"]
        chances = ours["optimum_probability"], paper["optimum_probability"]
        rows.append([*solved, *chances, ours["uniform_probability"]])
    optimal, control, ours, paper, uniform = np.array(rows).T
    print(
        f"{title}: optimal on {optimal.sum():.0f} of {len(rows)} (uniform control "
        f"{control.sum():.0f}); probability {ours.mean():.3f}, {ours.mean() / paper.mean():.0f}x "
        f"the paper's QUBO ({paper.mean():.4f}), {ours.mean() / uniform.mean():.1f}x uniform"
    )


@benchmark(one_thread=True)
def large_graphs():
    """400-vertex conflict graphs, beside annealing and the exact solver"""
    for title, adjacency, _ in hard_pairs(400, ranking="similarity"):
        ours, seconds = timed(qfr.independent_set, adjacency, seed=0)
        others = [
            qfr.independent_set(adjacency, s, seed=0) for s in ("anneal", Exact(time_limit=20))
        ]
        best = max(len(result.value) for result in (ours, *others))
        controls = {name: -energy for name, energy in ours.details["controls"].items()}
        print(
            f"{title}: {len(ours.value)} of {best} in {seconds:.1f} s, "
            f"{ours.resources.runs} circuits; {controls}"
        )


@benchmark(one_thread=True)
def dimacs():
    """annealing on the DIMACS clique instances"""
    with (data("dimacs") / "best_known.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            graph = read_graph(data("dimacs") / f"{row['name']}.clq").complement()
            result, seconds = timed(qfr.independent_set, graph.adjacency, "anneal", seed=0)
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
