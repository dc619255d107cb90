"""The built-in tasks of a study. Each takes a cell's settings, and returns its measurements.

A task's keywords are the keys of its study files, and their annotations say what values those take.
They and their defaults are part of each saved cell's key, so a new one must be keyword-only.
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
from qfr.optimize.problem import DEFAULT_PENALTY
from qfr.result import Result
from qfr.studies import datasets
from qfr.studies.datasets import BUNDLED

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
    """Recognition on one split. By default, half of the fewest pictures anyone has are enrolled."""
    from qfr.faces.parameters import descriptor_for

    found = datasets.faces(dataset, people)
    if train is None:
        train = max(1, int(np.unique(found.labels, return_counts=True)[1].min()) // 2)
    recognizer = qfr.FaceRecognizer(size, None, classical, descriptor=descriptor, features=features)
    if not classical:
        recognizer.set_params(clock_bits=clock_bits, shots=shots, backend=_backend(noise))
    report = qfr.faces.evaluate(
        found.images, found.labels, recognizer, train=train, photons=photons, seed=seed
    )
    means = {name.lower().replace(" ", "_"): mean for name, (mean, _) in report.summary().items()}
    # With a matrix descriptor, the divergence's check counts its stages' circuits again.
    by_matrix = descriptor_for(recognizer.get_params()) in ("weights", "image")
    repeated = ("divergence",) if by_matrix else ()
    circuits = sum(check.runs for check in report.checks if check.name not in repeated)
    hardest = min(report.people, key=report.people.__getitem__)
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
    """The signal-to-noise ratio of one acquisition, beside Poisson's prediction."""
    image = datasets.picture(dataset, size)
    setup = qfr.imaging.GhostSetup(None, dose, efficiency, background, blur, trigger, gate, method)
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
    """One routine on a random positive definite matrix, or `encode` on a random vector."""
    as_choice(routine, "routine", ROUTINES)
    matrix = datasets.matrix(size, condition, seed)
    vector = np.random.default_rng([seed, 1]).normal(size=size)
    arguments = [matrix]
    if routine == "solve":
        arguments = [matrix, vector]
    elif routine == "encode":
        arguments = [vector]
    elif routine == "divergence":
        arguments = [datasets.matrix(size, condition, seed + 2**32), matrix]
    options = {"tol": tol, "backend": _backend(noise), "shots": shots, "seed": seed}
    if solver != "hhl" and routine in ("solve", "inv", "divergence"):
        options["solver"] = solver
    elif routine not in ("trace", "encode"):
        options |= {"clock": clock, "oracle": oracle, "clock_bits": clock_bits}
    result = getattr(qfr, routine)(*arguments, **options)
    success = {"success_probability": result.resources.success_probability}
    return (
        {"error": result.error, "tolerance": result.tolerance} | success | _cost_and_verdict(result)
    )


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
    """Matching two views. With `photons`, the second is a ghost image. Right is within 5 pixels."""
    first, second, truth = datasets.photographs(dataset, pair)
    if photons is not None:
        second = qfr.ghost_image(second, photons, seed=seed)
    run = _solver_keywords(solver, noise, shots, seed, depth=depth)
    result = qfr.match_images(first, second, solver, descriptor=descriptor, limit=limit, **run)
    rows = result.value
    right = np.linalg.norm(truth(rows[:, :2]) - rows[:, 2:], axis=1) < 5 if len(rows) else []
    return {"right_matches": int(np.sum(right)), "matches": len(rows)} | _beside_controls(result)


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
        graph, _, weights = qfr.optimize.read_graph(datasets.located(dataset))
    if solver == "qaoa" and mixer is None and not noise and penalty != DEFAULT_PENALTY:
        raise InputError('the default mixer has no use for a penalty; add mixer = "standard"')
    run = _solver_keywords(solver, noise, shots, seed, depth=depth, mixer=mixer)
    mixer = mixer or (ON_DEVICE.qaoa_mixer if noise else "constrained")
    if solver != "exact" and (solver, mixer) != ("qaoa", "constrained"):
        run["penalty"] = penalty
    result = qfr.independent_set(graph, solver, weights=weights, **run)
    return {"set_size": -result.details["energy"]} | _beside_controls(result)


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
    """KBGMw, trained on `pairs` from the first half of the point sets and tested on the rest."""
    from qfr.matching.graphs import shuffled_pairs

    sets = datasets.keypoints(dataset, size, jitter)
    halves = sets[: len(sets) // 2], sets[len(sets) // 2 :]
    train, test = (shuffled_pairs(half, most=pairs, seed=seed) for half in halves)
    fixed = None if as_choice(weights, "weights", ("learned", "equal")) == "learned" else weights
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
    solver: str, noise: Noise, shots: int | None, seed: int, **qaoa: Any
) -> dict[str, Any]:
    """A grid crosses every solver with every setting, so each takes those that apply to it."""
    if solver not in ("qaoa", "adiabatic"):
        return {"seed": seed}
    run = {"seed": seed, "backend": _backend(noise), "shots": shots}
    return run | qaoa if solver == "qaoa" else run


def _backend(noise: Noise) -> Any:
    if is_remote(noise):
        raise InputError("a study runs on simulators only; noise is an error rate or a fake device")
    if isinstance(noise, str):
        return noise
    return depolarizing(noise) if noise else None


def _verdict(checks: Checks) -> Measured:
    shortcuts = "; ".join(checks.shortcuts) or None
    return {"passed": checks.passed, "status": checks.status, "shortcuts": shortcuts}


def _cost_and_verdict(result: Result) -> Measured:
    cost = result.resources
    return {"qubits": cost.qubits, "circuits": cost.runs} | _verdict(Checks([result]))


def _beside_controls(result: Result) -> Measured:
    """The sizes of the sets that the reference and the controls found, which are minus energies."""
    facts = result.details
    energies = {"reference": facts["reference_energy"]} | facts.get("controls", {})
    sizes = {f"{name}_size": 0 - energy for name, energy in energies.items()}  # never -0.0
    chances = {name: facts.get(name) for name in ("optimum_frequency", "uniform_probability")}
    return sizes | chances | _cost_and_verdict(result)
