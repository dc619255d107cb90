"""Gate counts beside the peer, and runs under a fake device's noise."""

import time
import warnings
from dataclasses import replace

import numpy as np
from qiskit.quantum_info import hellinger_fidelity

import qfr
from benchmarks.common import benchmark, data, peak_memory, run_peer
from benchmarks.faces import face_set, sets_at_hand, split_of
from qfr.circuits.costs import circuit_cx
from qfr.circuits.states.encoding import Encoding
from qfr.faces import read_faces
from qfr.faces.engines import ClassicalEngine
from qfr.faces.models import enrol_model
from qfr.faces.pictures.amplitudes import to_amplitudes, to_intensities, unit_rows
from qfr.faces.probes import Probe
from qfr.imaging.ghost import ghost_images
from tests.device_cases import conflict_graph, hard_system, sparse_picture
from tests.matrices import random_matrix

# Twirled and decoupled, as a real run would be.
HERON = qfr.Device("fake_torino", twirl=True, decouple=True)
HERONS = "fake_torino", "fake_fez", "fake_marrakesh"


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
def heron_weights():
    """two ORL people with every stage on a fake Heron: a new pair and seed, 20 times"""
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


@benchmark(one_thread=True)
def heron_faces():
    """100 unseen faces among a whole set's people, on three fake Herons with default settings"""
    warnings.simplefilter("ignore")
    for name in sets_at_hand():
        for device in HERONS if name == "orl" else HERONS[:1]:
            name_faces(name, device)


def name_faces(name, device, seed=1):
    pictures, labels = face_set(name)
    enrolled, others = split_of(name, seed)
    probes = np.random.default_rng(seed).permutation(others)[:100]
    start = time.process_time()
    model = qfr.FaceRecognizer(backend=device, seed=seed, detect=False)
    found = model.fit(pictures[enrolled], labels[enrolled]).identify(pictures[probes])
    seconds = time.process_time() - start
    twin = model.twin().predict(pictures[probes])
    result = next(check for check in found.checks if check.name == "divergence")
    print(
        f"{name} on {device}: nearest right {np.sum(found.nearest == labels[probes])}, twin "
        f"{np.sum(twin == labels[probes])}, named rightly {np.sum(found.names == labels[probes])}, "
        f"passed {found.verdicts.count('passed')}; contrast {result.details['contrast'][-1]:.2f}, "
        f"{max(one.count_ops()['cz'] for one in result.circuits.compiled)} CZ, "
        f"{seconds:.0f} CPU s, {peak_memory():.1f} GB",
        flush=True,
    )


@benchmark(one_thread=True)
def heron_faces_cost():
    """the estimate for 100 probes among ORL's 40 people, sent as IBM's service would get them"""
    pictures, labels = face_set("orl")
    enrolled, probes = split_of("orl", 1)
    model = qfr.FaceRecognizer(backend="ibm:fake_torino", descriptor="reduced", detect=False)
    model.fit(pictures[enrolled], labels[enrolled])
    print(qfr.estimate(model.identify, pictures[probes[:100]]))


@benchmark(one_thread=True)
def reduced_twin():
    """descriptor="reduced" in NumPy: what the whitening does, and strangers by gallery size"""
    for name in sets_at_hand():
        rows = np.mean([_with_and_without(name, seed) for seed in range(10, 15)], axis=0)
        print(
            "{}: twin {:.1%}, whitening and nearest mean {:.1%}, twin with no whitening "
            "{:.1%}".format(name, *rows)
        )
        for people in (2, 5, 15):
            rows = np.mean([_strangers(name, people, seed) for seed in range(60 // people)], axis=0)
            print(
                "  {} people: nearest right {:.1%}, named rightly {:.1%}, strangers named "
                "{:.1%}".format(people, *rows),
                flush=True,
            )


def _reduced_twin(pictures, labels):
    recognizer = qfr.FaceRecognizer(classical=True, descriptor="reduced", detect=False)
    return recognizer.fit(pictures, labels)


def _with_and_without(name, seed):
    (pictures, labels), (enrolled, others) = face_set(name), split_of(name, seed)
    twin = _reduced_twin(pictures[enrolled], labels[enrolled])
    gallery, truth = twin.gallery_, np.searchsorted(twin.classes_, labels[others])
    probes = [Probe(row) for row in to_intensities(pictures[others], 32)]
    # So much shrinkage leaves T a multiple of the identity.
    settings = replace(gallery.model.settings, shrinkage=1e6)
    plain = enrol_model(ClassicalEngine(), settings, gallery.pictures)
    tables = [model.calculate(probes).values for model in (gallery.model, plain)]
    whitening = gallery.model.whitening
    amplitudes = to_amplitudes(np.array([probe.intensity for probe in probes]))
    cosines = whitening.whitened(amplitudes) @ unit_rows(whitening.means).T
    return [np.mean(table.argmin(axis=1) == truth) for table in (tables[0], -cosines, tables[1])]


def _strangers(name, people, seed):
    (pictures, labels), (enrolled, others) = face_set(name), split_of(name, seed)
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(np.unique(labels))[:people]
    enrolled, known = enrolled[np.isin(labels[enrolled], chosen)], np.isin(labels[others], chosen)
    own, strangers = (rng.permutation(others[mask])[:100] for mask in (known, ~known))
    twin = _reduced_twin(pictures[enrolled], labels[enrolled])
    found = twin.identify(pictures[own])
    right = found.nearest == labels[own]
    return (
        right.mean(),
        np.mean(right & found.known),
        twin.identify(pictures[strangers]).known.mean(),
    )


@benchmark(one_thread=True)
def heron_picture():
    """each ORL person's first picture at 32x32 and fidelity 0.995, read back through fake_fez"""
    rows, distance = [], np.sqrt(0.005)
    for seed, face in enumerate(to_intensities(face_set("orl")[0][::10], 32)):
        amplitudes = np.sqrt(face)
        start = time.process_time()
        qfr.circuits.amplitude_encoding(amplitudes, truncation=distance)
        seconds = time.process_time() - start
        run = {"backend": "fake_fez", "shots": 100_000, "seed": seed, "check": False}
        read = qfr.encode(amplitudes, tol=2 * distance, **run)
        gates = read.circuits.compiled[0].count_ops()["cz"]
        tree = Encoding([amplitudes], 10, distance).cx_count()
        rows.append([gates, tree, seconds, np.corrcoef(read.value**2, face)[0, 1]])
    names = "CZ after routing", "the tree's CX before routing", "CPU seconds to fit", "correlation"
    for name, values in zip(names, np.transpose(rows), strict=True):
        print(f"{name}: mean {values.mean():.3f}, from {values.min():.3f} to {values.max():.3f}")


def _fidelity(first, second):
    return (first @ second) ** 2 / (first @ first) / (second @ second)
