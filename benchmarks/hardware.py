"""Gate counts beside the peer, and small runs under a fake device's noise."""

import warnings

import numpy as np
from qiskit.quantum_info import hellinger_fidelity

import qfr
from benchmarks.common import benchmark, data, run_peer
from qfr.circuits.costs import circuit_cx
from qfr.faces import read_faces
from qfr.imaging.ghost import ghost_images
from tests.device_cases import conflict_graph, hard_system, sparse_picture
from tests.matrices import random_matrix

# Twirled and decoupled, as a real run would be.
HERON = qfr.Device("fake_torino", twirl=True, decouple=True)


@benchmark
def hhl_gates():
    """CX of HHL at condition number 10 and error 1e-2, beside quantum-linear-solvers"""
    rng = np.random.default_rng(0)
    for size in (4, 8):
        systems = [(random_matrix(rng, size, 10), rng.normal(size=size)) for _ in range(20)]
        results = [qfr.solve(*system, tol=1e-2) for system in systems]
        counts = np.array([result.resources.gate_counts()["cx"] for result in results])
        successes = np.array([result.resources.success_probability for result in results])
        print(
            f"N={size}, 20 systems: {counts.min()} to {counts.max()} CX, worst error "
            f"{max(result.error for result in results):.1e}"
        )
        for index, (matrix, b) in enumerate(systems[:3]):
            peer = run_peer("hhl_gates", "hhl", matrix=matrix.tolist(), b=b.tolist())
            trotter = qfr.solve(matrix, b, tol=1e-2, oracle="trotter")
            steps = qfr.solve(matrix, b, tol=1e-2, oracle="trotter", steps=_fewest(matrix, b))
            print(
                f"  qfr {counts[index]} CX, {counts[index] / successes[index]:,.0f} per success; "
                f"peer {peer['cx']:,} CX, {peer['cx'] / peer['success']:,.0f} per success; "
                f"Trotter at most {circuit_cx(trotter.circuits[0]):,} CX by its bound, and "
                f"{steps.resources.gate_counts()['cx']:,} with the fewest steps that pass "
                f"(success {steps.resources.success_probability:.2f})"
            )


def _fewest(matrix, b):
    with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
        passes = (
            steps
            for steps in range(1, 200)
            if qfr.solve(matrix, b, tol=1e-2, oracle="trotter", steps=steps).passed
        )
        return next(passes)


@benchmark(one_thread=True)
def heron():
    """solve, encode, QAOA and trace under a fake Heron's noise, 20 inputs and seeds each"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    for name, backend in (("As it comes", "fake_torino"), ("Twirled and decoupled", HERON)):
        print(name)
        _small_tasks(backend)


def _small_tasks(backend):
    rows = {}
    for seed in range(20):
        rng, run = np.random.default_rng(seed), {"backend": backend, "seed": seed}
        matrix, b = hard_system(rng)
        result = qfr.solve(matrix, b, **run)
        picture = sparse_picture(rng)
        wanted = dict(enumerate(picture.ravel() ** 2))
        encoded = qfr.encode(picture, **run)
        raw = {int(bits, 2): count for bits, count in encoded.raw[0].items()}
        graph = conflict_graph(rng)
        chosen = qfr.independent_set(graph, **run)
        facts = chosen.details
        sets = qfr.optimize.ConstrainedObjective(-np.eye(8), graph, 1).energies
        diagonal = rng.integers(1, 8, 4)
        found = {
            "solution fidelity": _fidelity(result.value, result.reference),
            "  that of b": _fidelity(b, result.reference),
            "  its error": result.error,
            "  passed": result.passed,
            "picture's Hellinger fidelity, raw counts": hellinger_fidelity(raw, wanted),
            "  that of uniform counts": hellinger_fidelity(dict.fromkeys(range(16), 1), wanted),
            "  the picture's error": encoded.error,
            "  the picture passed": encoded.passed,
            "QAOA passed": chosen.passed,
            "QAOA over uniform strings": facts["optimum_frequency"]
            * 256
            / np.sum(sets == sets.min()),
            "  over uniform independent sets": facts["optimum_frequency"]
            / facts["uniform_probability"],
            "3-bit trace right": qfr.trace(np.diag(diagonal), **run).value == diagonal.sum(),
        }
        for name, value in found.items():
            rows.setdefault(name, []).append(float(value))
    for name, values in rows.items():
        print(f"{name}: mean {np.mean(values):.3f}, from {min(values):.3f} to {max(values):.3f}")


@benchmark(one_thread=True)
def heron_faces():
    """two ORL people and 2x2 matrices on a fake Heron: a new pair and seed, 20 times"""
    warnings.simplefilter("ignore")
    faces = read_faces(data("orl")).images
    tally = np.zeros(4, int)
    for seed in range(20):
        pair = [faces[20 * seed], faces[20 * seed + 10]]
        others = [faces[20 * seed + 1], faces[20 * seed + 11]]
        probes = [*ghost_images(pair, 10_000, seed), *others]
        model = qfr.FaceRecognizer(size=4, descriptor="weights", backend=HERON, seed=seed)
        right = model.fit(pair, list("AB")).predict(probes) == list("ABAB")
        passed = bool(model.checks_.passed)
        twin = model.set_params(classical=True).fit(pair, list("AB")).predict(probes)
        tally += right[:2].all(), right[2:].all(), (twin[2:] == list("AB")).all(), passed
    print(
        "Of 20, both ghost images were named in {}, and both people's other pictures in {} (by "
        "the twin in {}). All checks passed in {}.".format(*tally)
    )


def _fidelity(first, second):
    return (first @ second) ** 2 / (first @ first) / (second @ second)
