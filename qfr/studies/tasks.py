"""The built-in tasks of a study. Each takes a cell's settings, and returns its measurements.

A task's keywords are the settings of its study files, and their annotations say what values those
take. They and their defaults make each saved cell's key. So a new one must be keyword-only, which
`cells.py` leaves out of the key at its default. docs/studies.md lists what each task measures.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import qfr
from qfr._util.validation import as_choice
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution import depolarizing
from qfr.execution.backends import is_remote
from qfr.execution.runner import ON_DEVICE
from qfr.imaging import GhostSetup
from qfr.optimize.problem import DEFAULT_PENALTY
from qfr.result import Result
from qfr.studies import datasets
from qfr.studies.datasets import BUNDLED

#: A depolarising error for each CX gate, a fake device's name, or None or 0 for ideal Aer.
Noise = float | str | None
Measured = dict[str, Any]
ROUTINES = ("solve", "inv", "eigh", "trace", "det", "divergence", "encode")


def faces(
    dataset: str = BUNDLED,
    people: int | None = None,
    train: int | None = None,
    photons: float | None = None,
    size: int = 32,
    descriptor: str | None = None,
    features: str = "qpca",
    classical: bool = False,
    clock_bits: int | None = None,
    shots: int | None = None,
    noise: Noise = None,
    seed: int = 0,
) -> Measured:
    """Recognition on one split.

    `train` pictures of each person are enrolled: by default half of those of whoever has fewest.
    """
    found = datasets.faces(dataset, people)
    if train is None:
        train = max(1, int(np.unique(found.labels, return_counts=True)[1].min()) // 2)
    recognizer = qfr.FaceRecognizer(
        size, classical=classical, descriptor=descriptor, features=features
    )
    if not classical:
        recognizer.set_params(clock_bits=clock_bits, shots=shots, backend=_backend(noise))
    report = qfr.faces.evaluate(
        found.images, found.labels, recognizer, train=train, photons=photons, seed=seed
    )
    # The mean accuracy of each method: qfr, and the classical baselines.
    means = {name.lower().replace(" ", "_"): mean for name, (mean, _) in report.summary().items()}
    circuits = sum(check.runs for check in report.checks)
    accuracy_by_person = report.people
    hardest = min(accuracy_by_person, key=accuracy_by_person.__getitem__)
    measured = {"accuracy": means.pop("qfr"), **means, "hardest_person": hardest}
    return measured | {"circuits": circuits} | _verdict(report.checks)


def imaging(
    dataset: str = BUNDLED,
    size: int = 64,
    method: str = "ghost",
    dose: float = 1e5,
    efficiency: float = 1.0,
    trigger: float = 1.0,
    background: float = 0.0,
    gate: float = 1.0,
    blur: float = 0.0,
    seed: int = 0,
) -> Measured:
    """The signal-to-noise ratio of one acquisition, beside Poisson's prediction.

    `GhostSetup` describes the settings from `method` to `blur`.
    """
    image = datasets.picture(dataset, size)
    setup = GhostSetup(
        dose=dose,
        efficiency=efficiency,
        background=background,
        blur=blur,
        trigger=trigger,
        gate=gate,
        method=method,
    )
    measured = setup.measured_snr(image, setup.acquire(image, seed))
    return {"snr": measured, "predicted_snr": setup.predicted_snr(image)}


def linalg(
    routine: str = "solve",
    size: int = 4,
    condition: float = 4.0,
    tol: float | None = None,
    clock: str = "kaiser",
    oracle: str = "dense",
    clock_bits: int | None = None,
    shots: int | None = None,
    noise: Noise = None,
    seed: int = 0,
    *,
    solver: str = "hhl",
) -> Measured:
    """One routine on a random positive definite matrix, or `encode` on a random vector.

    A grid gives every routine all the settings, and each ignores those that it has no use for.
    """
    as_choice(routine, "routine", ROUTINES)
    as_choice(solver, "solver", ("hhl", "qsvt"))  # here, as only some routines would see it
    matrix = datasets.matrix(size, condition, seed)
    vector = np.random.default_rng([seed, 1]).normal(size=size)
    arguments = [matrix]
    if routine == "solve":
        arguments = [matrix, vector]
    elif routine == "encode":
        arguments = [vector]
    elif routine == "divergence":
        other_seed = seed + 2**32  # one that no other cell uses
        arguments = [datasets.matrix(size, condition, other_seed), matrix]
    options = {"tol": tol, "backend": _backend(noise), "shots": shots, "seed": seed}
    if solver != "hhl" and routine in ("solve", "inv", "divergence"):
        options["solver"] = solver
    elif routine not in ("trace", "encode"):
        options |= {"clock": clock, "oracle": oracle, "clock_bits": clock_bits}
    result = getattr(qfr, routine)(*arguments, **options)
    measured = {"error": result.error, "tolerance": result.tolerance}
    measured["success_probability"] = result.resources.success_probability
    return measured | _cost_and_verdict(result)


def match(
    dataset: str = BUNDLED,
    pair: int = 2,
    photons: float | None = None,
    limit: int = 800,
    descriptor: str = "sift",
    solver: str = "qaoa",
    depth: int | None = None,
    shots: int | None = None,
    noise: Noise = None,
    seed: int = 0,
) -> Measured:
    """Matching a scene's first view with view number `pair`.

    With `photons`, the second is a ghost image. A match is right within 5 pixels of the truth.
    """
    first, second, truth = datasets.photographs(dataset, pair)
    if photons is not None:
        second = qfr.ghost_image(second, photons, seed=seed)
    run = _solver_keywords(solver, noise, shots, seed, depth=depth)
    result = qfr.match_images(first, second, solver, descriptor=descriptor, limit=limit, **run)
    rows = result.value  # x and y in the first view, then in the second
    right = np.linalg.norm(truth(rows[:, :2]) - rows[:, 2:], axis=1) < 5 if len(rows) else []
    return {"right_matches": int(np.sum(right)), "matches": len(rows)} | _controls_and_verdict(
        result
    )


def mis(
    dataset: str = BUNDLED,
    size: int = 12,
    solver: str = "qaoa",
    depth: int | None = None,
    mixer: str | None = None,
    penalty: float | str = DEFAULT_PENALTY,
    shots: int | None = None,
    noise: Noise = None,
    seed: int = 0,
) -> Measured:
    """An independent set of a graph file, or of a random conflict graph of `size` vertices."""
    if dataset == BUNDLED:
        graph, weights = datasets.conflicts(size, seed), None
    else:
        graph, _, weights = qfr.optimize.read_graph(datasets.require(dataset))
    default_mixer = ON_DEVICE.qaoa_mixer if noise else "constrained"
    constrained = solver == "qaoa" and (mixer or default_mixer) == "constrained"
    # A mixer that is named ignores a useless penalty, so that grids can cross the two.
    if constrained and mixer is None and penalty != DEFAULT_PENALTY:
        raise InputError('the default mixer has no use for a penalty; add mixer = "standard"')
    run = _solver_keywords(solver, noise, shots, seed, depth=depth, mixer=mixer)
    # A solver that tries only independent sets needs no penalty on edges.
    if not constrained and solver != "exact":
        run["penalty"] = penalty
    result = qfr.independent_set(graph, solver, weights=weights, **run)
    return {"set_size": _set_size(result.details["energy"])} | _controls_and_verdict(result)


def graphs(
    dataset: str = BUNDLED,
    size: int = 10,
    jitter: float = 0.08,
    weights: str = "learned",
    pairs: int = 40,
    solver: str = "tabu",
    candidates: float | None = None,
    shots: int | None = None,
    noise: Noise = None,
    seed: int = 0,
    *,
    cues: bool = True,
) -> Measured:
    """Graph matching, trained on `pairs` from half of the point sets and tested on the rest.

    `cues` and `candidates` are as for `KBGMw` and `solve_qap`.
    """
    from qfr.matching.graphs import shuffled_pairs

    sets = datasets.keypoints(dataset, size, jitter)
    halves = sets[: len(sets) // 2], sets[len(sets) // 2 :]
    train, test = (shuffled_pairs(half, most=pairs, seed=seed) for half in halves)
    as_choice(weights, "weights", ("learned", "equal"))
    fixed = None if weights == "learned" else weights
    model = qfr.KBGMw(solver=solver, weights=fixed, solver_options={"candidates": candidates})
    model.set_params(cues=cues, **_solver_keywords(solver, noise, shots, seed)).fit(*train)
    return {"accuracy": model.score(*test)} | _verdict(model.checks_)


def resources(
    routine: str = "solve",
    size: int = 4,
    condition: float = 10.0,
    tol: float | None = None,
    shots: int | None = None,
    noise: Noise = None,
) -> Measured:
    """The counts of `qfr.resources`. No circuit is built."""
    cost = qfr.resources(
        routine, size, condition=condition, tol=tol, shots=shots, backend=_backend(noise)
    )
    names = ("total_two_qubit_gates", "two_qubit_gates", "qubits", "circuits", "fidelity")
    return {name: getattr(cost, name) for name in names}


TASKS: dict[str, Callable[..., Measured]] = {
    task.__name__: task for task in (faces, imaging, linalg, match, mis, graphs, resources)
}
#: The measurements that each task's report draws.
PLOTTED = {
    "faces": ["accuracy"],
    "imaging": ["snr"],
    "linalg": ["error"],
    "match": ["right_matches"],
    "mis": ["set_size", "optimum_frequency"],
    "graphs": ["accuracy"],
    "resources": ["total_two_qubit_gates"],
}


def _solver_keywords(
    solver: str, noise: Noise, shots: int | None, seed: int, **qaoa_keywords: Any
) -> dict[str, Any]:
    """The settings that apply to this solver. A grid gives every solver all of them."""
    if solver not in ("qaoa", "adiabatic"):
        return {"seed": seed}
    run = {"seed": seed, "backend": _backend(noise), "shots": shots}
    return run | qaoa_keywords if solver == "qaoa" else run


def _backend(noise: Noise) -> Any:
    if is_remote(noise):
        raise InputError("a study runs on simulators only; noise is an error rate or a fake device")
    if isinstance(noise, str):
        return noise
    return depolarizing(noise) if noise else None


def _set_size(energy: float) -> float:
    """An independent set's size, or its total weight if the vertices have weights."""
    return 0 - energy  # -energy would make an empty set's -0.0


def _verdict(checks: Checks) -> Measured:
    shortcuts = "; ".join(checks.shortcuts) or None
    return {"passed": checks.passed, "status": checks.status, "shortcuts": shortcuts}


def _cost_and_verdict(result: Result) -> Measured:
    cost = result.resources
    return {"qubits": cost.qubits, "circuits": cost.runs} | _verdict(Checks([result]))


def _controls_and_verdict(result: Result) -> Measured:
    """What the reference and the controls (the classical baselines) found, and the verdict."""
    details = result.details
    energies = {"reference": details["reference_energy"]} | details.get("controls", {})
    sizes = {f"{name}_size": _set_size(energy) for name, energy in energies.items()}
    chances = {name: details.get(name) for name in ("optimum_frequency", "uniform_probability")}
    return sizes | chances | _cost_and_verdict(result)
