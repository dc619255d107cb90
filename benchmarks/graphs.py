"""Learned graph matching: the paper's experiments, QAPLIB, and the bridge to QAOA."""

import time
import warnings

import numpy as np
from scipy.optimize import quadratic_assignment

import qfr
from benchmarks.common import benchmark, data, run_peer, timed
from qfr.errors import SkippedFileWarning
from qfr.matching.graphs import read_keypoint_folder, shuffled_pairs
from qfr.optimize.assignment import assignment_qubo, read_qaplib, solve_assignment
from qfr.optimize.assignment.relaxations import RELAXATIONS
from qfr.optimize.objectives import independent_sets
from tests.point_sets import noisy_pairs, noisy_stacks, with_missing

CLASSES = ("Car", "Duck", "Face", "Motorbike", "Winebottle")


def keypoints(name):
    warnings.simplefilter("ignore", SkippedFileWarning)
    return read_keypoint_folder(data(name))


def model(**options):
    return qfr.KBGMw(seed=0, check=False, **options)


def house_model():
    """Trained on pairs of every fifth frame."""
    frames = keypoints("cmu_house/landmarks")
    return frames, model().fit(*shuffled_pairs(frames[::5], most=100, seed=0))


def house_pairs(frames, gap):
    """The pairs at this gap that were not trained on."""
    return shuffled_pairs(
        frames, [(i, i + gap) for i in range(len(frames) - gap) if i % 5], seed=gap
    )


@benchmark(one_thread=True)
def willow():
    """Willow: train on each class's first 20 graphs, test on pairs of the rest"""
    scores = []
    for name in CLASSES:
        graphs = keypoints(f"willow/{name}")
        train, test = shuffled_pairs(graphs[:20], seed=0), shuffled_pairs(graphs[20:], seed=1)
        learned, seconds = timed(model().fit, *train)
        scores.append([learned.score(*test), model(weights="equal").fit(*train).score(*test)])
        print(f"{name}: {scores[-1][0]:.2%} (equal weights {scores[-1][1]:.2%}), {seconds:.1f} s")
    print("mean: {:.2%} (equal weights {:.2%})".format(*np.mean(scores, axis=0)))


@benchmark(one_thread=True)
def house():
    """CMU House at each frame gap, whole and with 5 points missing"""
    (frames, learned), rng = house_model(), np.random.default_rng(0)
    for gap in range(10, 101, 10):
        test = house_pairs(frames, gap)
        missing = with_missing(rng, *test, 5)
        print(f"gap {gap}: {learned.score(*test):.2%}, 5 missing {learned.score(*missing):.2%}")


@benchmark(one_thread=True)
def synthetic():
    """rotation, noise and outliers with each solver, and channels that are noise"""
    rng = np.random.default_rng(0)
    settings = [{"rotation": angle} for angle in (0, 45, 180)]
    settings += [{"noise": 0.06}, {"noise": 0.1}, {"outliers": (0, 5)}, {"outliers": (3, 3)}]
    for setting in settings:
        train, test = (noisy_pairs(rng, 40, **setting) for _ in range(2))
        learned = model().fit(*train)
        scores = {"equal weights": model(weights="equal").fit(*train).score(*test)}
        scores |= {s: learned.set_params(solver=s).score(*test) for s in ("tabu", *RELAXATIONS)}
        print(f"{setting}:", ", ".join(f"{name} {score:.1%}" for name, score in scores.items()))
    train, test = noisy_stacks(rng, 60), noisy_stacks(rng, 200)
    learned = model().fit(*train)
    equal, *single = (model(weights=w).fit(*train).score(*test) for w in ("equal", *np.eye(8)))
    print(
        f"5 of 8 channels are noise: learned {learned.score(*test):.1%}, equal {equal:.1%}, best "
        f"single {max(single):.1%}; the noise has {learned.weights_[3:].sum():.1%} of the weight"
    )


@benchmark(one_thread=True)
def qaplib():
    """QAPLIB beside SciPy's FAQ, restarted for the same time"""
    rng, rows = np.random.default_rng(0), []
    qfr.solve_qap(np.eye(12), np.eye(12), swaps=1)
    for path in sorted(data("qaplib").glob("*.dat")):
        first, second = read_qaplib(path)
        known = float(path.with_suffix(".sln").read_text().split()[1])
        result, seconds = timed(qfr.solve_qap, first, second, seed=0)
        deadline, peer = time.perf_counter() + seconds, np.inf
        while time.perf_counter() < deadline:
            options = {"P0": "randomized", "rng": rng}
            peer = min(peer, quadratic_assignment(first, second, options=options).fun)
        rows.append([result.details["objective"] / known - 1, peer / known - 1, seconds])
    ours, peer, seconds = np.array(rows).T
    print(
        f"mean gap {ours.mean():.3%} (FAQ {peer.mean():.3%}), best known on {np.sum(ours <= 0)} of "
        f"{len(ours)}; {seconds.mean():.2f} s each, at most {seconds.max():.2f} s"
    )


@benchmark(one_thread=True)
def rrwm_peer():
    """matching 30 nodes beside pygmtools' RRWM"""
    frames, learned = house_model()
    learned.set_params(check=True)
    rng = np.random.default_rng(0)
    for title, (pairs, truth) in {
        "House": house_pairs(frames, 70),
        "random": noisy_pairs(rng, 30, 30),
    }.items():
        score, seconds = timed(learned.score, pairs, truth, repeats=3)
        peer = run_peer("rrwm", pairs=[[points.tolist() for points in pair] for pair in pairs])
        print(
            f"{title}: {score:.1%} in {seconds / len(pairs) * 1e3:.1f} ms; RRWM "
            f"{np.mean(np.equal(peer['matchings'], truth)):.1%}; {peer['seconds'] / seconds:.1f}x"
        )


@benchmark(one_thread=True)
def many_nodes():
    """matching 300 nodes"""
    rng = np.random.default_rng(0)
    learned = qfr.KBGMw(seed=0).fit(*noisy_pairs(rng, 20))
    score, seconds = timed(learned.score, *noisy_pairs(rng, 1, 300, noise=0.003))
    print(f"{score:.1%} in {seconds:.1f} s")


@benchmark(one_thread=True)
def bridge():
    """QAOA on 4-node problems and pruned Willow pairs, before repair"""
    rng = np.random.default_rng(0)
    small = model().fit(*noisy_pairs(rng, 30, 4, noise=0.1))
    groups = {"4 nodes": ([small.problem(*p) for p in noisy_pairs(rng, 20, 4, noise=0.1)[0]], None)}
    pruned = []
    for name in CLASSES:
        graphs = keypoints(f"willow/{name}")
        learned = model().fit(*shuffled_pairs(graphs[:20], most=60, seed=0))
        pruned += [learned.problem(*p) for p in shuffled_pairs(graphs[20:], most=4, seed=1)[0]]
    for title, (problems, candidates) in (groups | {"Willow, 20 candidates": (pruned, 2)}).items():
        rows = []
        for problem in problems:
            best = solve_assignment(problem, "exact").value
            qubo = assignment_qubo(problem, candidates)
            minimum = qubo.decode(qfr.solve_qubo(qubo.problem.qubo(), "exact").value)
            run = solve_assignment(problem, "qaoa", candidates=candidates, seed=0)
            sets = independent_sets(qubo.problem.matrix, qubo.problem.conflicts)[0]
            whole = np.bitwise_count(sets)
            facts = run.details
            rows.append(
                [
                    (minimum == best).all(),
                    (run.value == best).all(),
                    facts["optimum_probability"],
                    facts["uniform_probability"],
                    1 / np.sum(whole == problem.size),
                ]
            )
        same, found, ours, partial, complete = np.array(rows).T
        print(
            f"{title}: QUBO minimum is exact on {same.sum():.0f} of {len(rows)}, QAOA on "
            f"{found.sum():.0f}; probability {ours.mean():.2f} (least {ours.min():.2f}), "
            f"{ours.mean() / partial.mean():.0f}x a uniform conflict-free sample, "
            f"{ours.mean() / complete.mean():.1f}x a uniform complete matching"
        )
