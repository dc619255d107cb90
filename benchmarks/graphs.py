"""Learned graph matching: the paper's experiments, QAPLIB, and the bridge to QAOA."""

import warnings
from copy import copy
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import quadratic_assignment

import qfr
from benchmarks.common import benchmark, data, run_peer, timed
from benchmarks.images import cpu_timed
from qfr.errors import SkippedFileWarning
from qfr.matching.graphs import read_keypoint_folder, shuffled_pairs
from qfr.matching.graphs.cues import shape_costs
from qfr.optimize import QuboSolver, Samples
from qfr.optimize.assignment import assignment_qubo, read_qaplib, solve_assignment
from qfr.optimize.assignment.problem import nearest_permutation
from qfr.optimize.assignment.relaxations import RELAXATIONS
from qfr.optimize.qaoa.objectives import independent_sets
from tests.point_sets import (
    noisy_pairs,
    noisy_stacks,
    region_pairs,
    turned_pairs,
    turning_views,
    with_missing,
)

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


class RandomBits(QuboSolver):
    """The QUBO route with its circuits taken out: as many uniform samples, repaired as usual."""

    uses_circuits = False

    def sample(self, problem, runner):
        return Samples(runner.rng.integers(2, size=(1024, problem.size)))


def report(title, scores):
    print(f"{title}:", ", ".join(f"{name} {score:.2%}" for name, score in scores.items()))


def mean_of(rows):
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


@cache
def willow_class(name):
    """A model of the class's first 20 graphs, those training pairs, and the other graphs."""
    graphs = keypoints(f"willow/{name}")
    train = shuffled_pairs(graphs[:20], seed=0)
    return model().fit(*train), train, graphs[20:]


def by_shape_alone(learned, pairs, truth):
    """The accuracy with no quadratic problem at all. A pair that is not the shape is guessed."""
    shape, found = learned.cues_.shape, []
    for pair in pairs:
        first, second = ((p - p.mean(axis=0)) / np.sqrt(p.var(axis=0).sum()) for p in pair)
        costs = shape_costs(first, second, shape, shape)
        found.append(np.arange(len(first)) if costs is None else nearest_permutation(-costs))
    return np.mean(np.equal(found, truth))


@benchmark(one_thread=True)
def willow():
    """Willow by tabu search: train on each class's first 20 graphs, test on pairs of the rest"""
    rows = []
    for name in CLASSES:
        (learned, train, rest), seconds = timed(willow_class, name)
        test = shuffled_pairs(rest, seed=1)
        rows.append(
            {
                "default": learned.score(*test),
                "shape cue alone": by_shape_alone(learned, *test),
                "KBGMw without cues": copy(learned).set_params(cues=False).score(*test),
                "equal weights": model(weights="equal").fit(*train).score(*test),
            }
        )
        report(f"{name}, {len(test[0])} pairs, C {learned.C_:g}, {seconds:.1f} s", rows[-1])
    report("mean", mean_of(rows))


@benchmark(one_thread=True)
def willow_solvers(cues=False):
    """8 Willow pairs a class without the cues, for tabu search, QAOA, no circuits and RRWM"""
    rows, pruned = [], {"candidates": 1.6}
    solvers = {"tabu": ("tabu", {}), "RRWM": ("rrwm", {}), "QAOA": ("qaoa", pruned)}
    solvers |= {
        "random bits": (RandomBits(), pruned),
        "pruning alone": ("anneal", {"candidates": 1}),
    }
    for name in CLASSES:
        learned, _, rest = willow_class(name)
        test, row = shuffled_pairs(rest, most=8, seed=1), {}
        for title, (solver, options) in solvers.items():
            matcher = copy(learned).set_params(solver=solver, solver_options=options, cues=cues)
            row[title] = matcher.score(*test)
            if title == "QAOA":
                facts = [result.details for result in matcher.checks_]
                row["its optimal samples"] = np.mean([f["optimum_frequency"] for f in facts])
                row["its repaired answers"] = np.mean([f["repair_gain"] > 0 for f in facts])
        rows.append(row)
    report("mean", mean_of(rows))


@benchmark(one_thread=True)
def willow_solvers_cued():
    """the same with the cues, as by default"""
    willow_solvers(cues=True)


@benchmark(one_thread=True)
def turns():
    """30 random points in a cube of 300 pixels, turned up to 60 degrees, after 15 training pairs"""
    rng, rows = np.random.default_rng(0), []
    for distance in (None,) * 6 + (4,) * 2:
        axis = rng.normal(size=3) * [1, 1, 0.3]
        views = turning_views(rng, np.linspace(0, 60, 31), axis=axis, distance=distance)
        learned = model().fit(*shuffled_pairs(views[::6], seed=0))
        unseen = [view for i, view in enumerate(views) if i % 6]
        test, wide = shuffled_pairs(unseen, most=40, seed=1), [(i, i + 20) for i in range(5)]
        rows.append(
            {
                "new views": learned.score(*test),
                "48 degrees apart": learned.score(*shuffled_pairs(unseen, wide, seed=1)),
                "without cues": learned.set_params(cues=False).score(*test),
            }
        )
        report(f"camera distance {distance}", rows[-1])
    report("one point set, mean", mean_of(rows))
    for pixels in (300, 1000):
        train, test = (turned_pairs(rng, count, pixels=pixels) for count in (15, 100))
        learned = model().fit(*train)
        scores = {"default": learned.score(*test), "true geometry": _told_the_geometry(*test)}
        scores["without cues"] = learned.set_params(cues=False).score(*test)
        report(f"new points in every pair, {pixels} pixels", scores)


def _told_the_geometry(pairs, truth):
    """What two views allow: the likeliest matching under the true matching's own Gaussian."""
    found = []
    for (first, second), matching in zip(pairs, truth, strict=True):
        first, second = first - first.mean(axis=0), second - second.mean(axis=0)
        precision = np.linalg.inv(np.cov(np.hstack([first, second[matching]]).T))
        found.append(nearest_permutation(-first @ precision[:2, 2:] @ second.T))
    return np.mean(np.equal(found, truth))


@benchmark(one_thread=True)
def parts():
    """a region of a graph found in the whole, with equal weights and no training"""
    rng = np.random.default_rng(0)
    forms = {"keypoints": {}, "moved keypoints": {"moved": True}, "distances": {"matrices": True}}
    for (part, whole), dimensions in product([(10, 40), (15, 30)], (2, 3)):
        scores = {
            name: model(weights="equal").score(
                *region_pairs(rng, 50, part, whole, dimensions, **form)
            )
            for name, form in forms.items()
        }
        report(f"{part} in {whole}, {dimensions}-D", scores)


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
        report(setting, scores)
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
    warnings.simplefilter("ignore", qfr.CheckWarning)
    qfr.solve_qap(np.eye(12), np.eye(12), swaps=1)
    for path in sorted(data("qaplib").glob("*.dat")):
        first, second = read_qaplib(path)
        known = float(path.with_suffix(".sln").read_text().split()[1])
        result, seconds = cpu_timed(qfr.solve_qap, first, second, seed=0)
        spent, peer, options = 0.0, np.inf, {"P0": "randomized", "rng": rng}
        while spent < seconds:
            found, more = cpu_timed(quadratic_assignment, first, second, options=options)
            spent, peer = spent + more, min(peer, found.fun)
        rows.append([result.details["objective"] / known - 1, peer / known - 1, seconds])
        rows[-1] += [result.details["reference_objective"] / known - 1, result.passed]
    ours, peer, seconds, reference, passed = np.array(rows).T
    print(
        f"mean gap {ours.mean():.3%} (FAQ {peer.mean():.3%}), best known on {np.sum(ours <= 0)} of "
        f"{len(ours)}; {seconds.mean():.2f} s each, at most {seconds.max():.2f} s; the check's "
        f"reference has {reference.mean():.2%}, and {passed.sum():.0f} passed"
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
        learned, _, rest = willow_class(name)
        learned = copy(learned).set_params(cues=False)
        pruned += [learned.problem(*p) for p in shuffled_pairs(rest, most=4, seed=1)[0]]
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
