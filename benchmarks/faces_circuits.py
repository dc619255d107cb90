"""Face recognition and QPCA on circuits, with ORL."""

import math
import time

import numpy as np
from sklearn.decomposition import PCA

import qfr
from benchmarks.common import benchmark, timed
from benchmarks.faces import face_set, split_of
from qfr.circuits.costs import tally
from qfr.execution import gate_by_gate
from qfr.faces import evaluate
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
    print(
        f"{result.agreement[0]} of {result.probes} as the twin decides, accuracy "
        f"{result.accuracy:.1%}, {sum(check.runs for check in result.checks)} circuits, "
        f"{seconds:.0f} s, {time.process_time() - start:.0f} CPU s\n{verdicts(result.checks)}"
    )


@benchmark
def photon_route():
    """40 ORL probes with no camera on Aer, the time to add a person, and a recognition's gates"""
    (recognizer, probes, labels), whole = cpu_timed(enrolled, threshold=math.inf)
    found, seconds = cpu_timed(recognizer.identify, probes[::5], photons=100_000, camera=False)
    right = np.sum(found.names == labels[::5])
    print(
        f"100,000 photons: {right} of 40 named rightly in {seconds:.0f} CPU s; "
        f"{verdicts(found.checks)}"
    )
    circuits = {
        "one photon": found.checks[-2].circuits[1],
        "one person's spectrum": recognizer.checks_[1].circuits[1],
    }
    for title, circuit in circuits.items():
        print(f"{title}: {tally(circuit)}")
    print(f"queries for one photon: {found.checks[-2].details['queries']}")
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
    """one identification at 16x16 pixels, query by query with no shortcut"""
    recognizer, probes, _ = enrolled(2, 2, size=16, poses=0, ridge=3e-4, threshold=math.inf)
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
