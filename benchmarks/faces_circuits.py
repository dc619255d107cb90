"""Face recognition and QPCA on circuits, with ORL."""

import math
import resource
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from qiskit import qasm3
from qiskit.quantum_info import Statevector
from sklearn.decomposition import PCA

import qfr
from benchmarks.common import benchmark, timed
from benchmarks.faces import face_set, sets_at_hand, split_of
from qfr.circuits.costs import tally
from qfr.execution import gate_by_gate
from qfr.faces import evaluate
from qfr.faces.state.circuits import flag_circuit, loading_circuit, through_lens
from qfr.faces.state.rows import lenses
from qfr.imaging.pictures import resize


def enrolled(people=40, each=5, **options):
    """A recognizer with some of the first split's people, and their probes and labels."""
    (images, labels), (known, asked) = face_set("orl"), split_of("orl", 0)
    known, asked = known.reshape(40, 5)[:people, :each].ravel(), asked[: 5 * people]
    recognizer = qfr.FaceRecognizer(seed=0, **options).fit(images[known], labels[known])
    return recognizer, images[asked], labels[asked]


def cpu_timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def verdicts(checks):
    return ", ".join(f"{one.name} {one.status} ({one.error or 0:.1g})" for one in checks.merged())


@benchmark
def split():
    """one full ORL split on circuits"""
    start = time.process_time()
    result, seconds = timed(evaluate, *face_set("orl"), baselines=False, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{result.agreement[0]} of {result.probes} as the twin decides, accuracy "
        f"{result.accuracy:.1%}, {sum(check.runs for check in result.checks)} circuits, "
        f"{seconds:.0f} s, {time.process_time() - start:.0f} CPU s, {peak:.1f} GB\n"
        f"{verdicts(result.checks)}"
    )
    print({check.name: check.shortcuts for check in result.checks.merged()})


@benchmark
def truncation():
    """each set's rank, resolution and CX, and the twin's accuracy with and without truncation"""
    for name in sets_at_hand():
        (images, labels), rows = face_set(name), []
        for seed in range(6):
            known, asked = split_of(name, seed)
            cut, whole = (
                qfr.FaceRecognizer(classical=True, detect=False, solver=solver).fit(
                    images[known], labels[known]
                )
                for solver in ("eigenbasis", "qsvt")
            )
            scores = [100 * one.score(images[asked], labels[asked]) for one in (cut, whole)]
            rows.append([*scores, cut.settings_["rank"], cut.settings_["resolution"], most_cx(cut)])
        accuracies, sizes = np.array(rows)[:, :2], np.array(rows, int)[:, 2:]
        stderr = np.std(np.diff(accuracies), ddof=1) / len(rows) ** 0.5
        print(
            f"{name}: {accuracies.mean(axis=0).round(2)}% truncated and whole (the difference's "
            f"standard error {stderr:.2f}); rank, resolution and CX from {sizes.min(axis=0)} to "
            f"{sizes.max(axis=0)}"
        )


def most_cx(recognizer):
    """The CX of the largest circuit that one probe meets, its loading included."""
    model = recognizer.gallery_.model
    lens = lenses(model.pictures.size, model.settings)[0]
    photon = through_lens(loading_circuit(np.sqrt(model.pictures.intensities[:1])), lens)
    filters = model.filters(model.settings.ridge)
    return max(tally(flag_circuit(photon, person)).cx for person in filters)


@benchmark
def replay():
    """one 32x32 identification, exported as CX and U gates and replayed by Qiskit's Statevector"""
    recognizer, probes, _ = enrolled(5, rank=40, resolution=16)
    result = recognizer.identify(probes[:1]).checks[0]
    with TemporaryDirectory() as folder:
        circuit = qasm3.load(*qfr.export(result.circuits[1], Path(folder) / "one.qasm"))
    # The flag, then the lens and each axis's highest qubit, which must read 0.
    chances = Statevector(circuit).probabilities([11, 10, 4, 9])[:2]
    print(f"{dict(circuit.count_ops())}: off by {np.abs(chances / result.raw[1] - 1).max():.0e}")


@benchmark
def photon_route():
    """40 ORL probes with no camera on Aer, and the time to add a person"""
    (recognizer, probes, labels), whole = cpu_timed(enrolled, threshold=math.inf)
    for photons in (10_000, 30_000):
        with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
            found, seconds = cpu_timed(
                recognizer.identify, probes[::5], photons=photons, camera=False
            )
        right = np.sum(found.names == labels[::5])
        print(
            f"{photons:,} photons: {right} of 40 named rightly in {seconds:.0f} CPU s; "
            f"{verdicts(found.checks)}; shortcuts {found.checks.shortcuts}"
        )
    seconds = cpu_timed(recognizer.add, [probe[:, ::-1] for probe in probes[:5]], ["new"] * 5)[1]
    print(f"adding one person to 40: {seconds:.2f} CPU s, beside {whole:.1f} for enrolling them")
    twin, whole = cpu_timed(lambda: enrolled(classical=True)[0])
    seconds = cpu_timed(twin.add, [probe[:, ::-1] for probe in probes[:5]], ["new"] * 5)[1]
    print(f"the same for the twin: {seconds:.3f} CPU s, beside {whole:.2f}")


@benchmark
def additions():
    """the twin's accuracy when the last of 40 people were added one by one, 10 splits"""
    images, labels = face_set("orl")
    shares = {40: [], 39: [], 30: []}
    for seed in range(10):
        known, asked = split_of("orl", seed)
        people = known.reshape(40, 5)[np.random.default_rng(seed).permutation(40)]
        for first, seen in shares.items():
            model = qfr.FaceRecognizer(classical=True)
            model.fit(images[people[:first].ravel()], labels[people[:first].ravel()])
            for person in people[first:]:
                model.add(images[person], labels[person])
            seen.append(model.score(images[asked], labels[asked]))
    print(", ".join(f"{40 - first} added: {np.mean(seen):.2%}" for first, seen in shares.items()))


@benchmark
def every_query():
    """one QSVT identification at 16x16 pixels, query by query with no shortcut"""
    recognizer, probes, _ = enrolled(
        2, 2, size=16, poses=0, ridge=3e-4, solver="qsvt", threshold=math.inf
    )
    quick = recognizer.identify(probes[:1])
    with gate_by_gate():
        slow, seconds = cpu_timed(recognizer.identify, probes[:1])
    result = slow.checks[-2]
    print(
        f"{result.resources.runs} circuits of {result.resources.qubits} qubits and "
        f"{result.details['queries']} queries in {seconds:.0f} CPU s, shortcuts "
        f"{result.provenance.shortcuts}, {slow.status}; off the shortcut's divergences by "
        f"{np.abs(slow.divergences / quick.divergences - 1).max():.0e}"
    )


@benchmark
def face_shots():
    """five ORL people at 16x16 from counts: names, verdicts and time at each number of shots"""
    for shots in (1000, 10_000, 100_000, 1_000_000):
        start = time.process_time()
        recognizer, probes, labels = enrolled(5, 1, size=16, shots=shots, threshold=math.inf)
        found = recognizer.identify(probes[::5])
        seconds = time.process_time() - start
        agreed = np.sum(found.names == recognizer.twin().predict(probes[::5]))
        print(
            f"{shots:,} shots: {np.sum(found.names == labels[::5])} of 5 right, {agreed} as the "
            f"twin, {seconds:.1f} CPU s; {verdicts(recognizer.checks_)}"
        )


@benchmark
def eigenfaces():
    """QPCA beside exact PCA: ten splits at 32x32, and all 400 pictures at 64x64"""

    def compare(pictures, side, seed):
        samples = np.array([resize(picture, side, side).ravel() for picture in pictures])
        ours, seconds = timed(qfr.QPCA(64, seed=seed).fit, samples)
        exact = PCA(64, svd_solver="full").fit(samples)
        values = np.abs(ours.explained_variance_ / exact.explained_variance_ - 1).max()
        infidelity = 1 - np.min(np.sum(ours.components_ * exact.components_, axis=1) ** 2)
        captured = ours.transform(samples).var(axis=0).sum() / exact.transform(samples).var(0).sum()
        print(
            f"{len(samples)} at {side}x{side}: eigenvalues {values:.0e}, infidelity "
            f"{infidelity:.0e}, variance {captured:.6%}, {seconds:.1f} s"
        )

    for seed in range(10):
        rng = np.random.default_rng(seed)
        chosen = np.ravel([10 * person + rng.permutation(10)[:5] for person in range(40)])
        compare([face_set("orl")[0][index] for index in chosen], 32, seed)
    compare(face_set("orl")[0], 64, 0)
