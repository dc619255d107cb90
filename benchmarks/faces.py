"""Face recognition and QPCA on ORL."""

import time
import warnings
from functools import cache

import numpy as np
from scipy import ndimage
from sklearn.decomposition import PCA

import qfr
from benchmarks.common import benchmark, data, timed
from qfr.errors import SkippedFileWarning
from qfr.faces import evaluate, read_faces
from qfr.imaging.pictures import resize


@cache
def orl():
    warnings.simplefilter("ignore", SkippedFileWarning)
    return read_faces(data("orl"))


def report(title, images=None, splits=40, train=5, photons=None, **options):
    recognizer = qfr.FaceRecognizer(classical=True, **options)
    plan = {"train": train, "splits": splits, "photons": photons, "seed": 0}
    summary = evaluate(images or orl().images, orl().labels, recognizer, **plan).summary()
    print(f"{title}:", ", ".join(f"{name} {m:.2%} ({s:.2%})" for name, (m, s) in summary.items()))


@benchmark
def accuracy():
    """the classical twin on ORL, 40 splits, at each dose"""
    for photons in (None, 10_000, 3000):
        report(f"photons {photons}", photons=photons)


@benchmark
def variants():
    """the recognizer's options, and ORL with other lighting and framing"""
    for options in ({"descriptor": "image"}, {"features": "qica"}, {"sparsity": 0.5}):
        report(options, **options)
    report("one picture each", train=1)
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:112j, -1:1:92j]

    def relit(face):
        across, down = rng.uniform(-0.8, 0.8, 2)
        return (face * np.exp(across * x + down * y / 2)) ** rng.uniform(0.7, 1.4)

    def moved(face):
        turned = ndimage.rotate(face, rng.normal(0, 4), reshape=False, order=1, mode="nearest")
        return ndimage.shift(turned, rng.normal(0, 3, 2), order=1, mode="nearest")

    changes = {"relit": relit, "moved": moved, "cropped": lambda face: face[25:100, 12:80]}
    for title, change in changes.items():
        report(title, [change(face) for face in orl().images])


@benchmark
def split():
    """one full ORL split on circuits"""
    faces, start = orl(), time.process_time()
    result, seconds = timed(evaluate, faces.images, faces.labels, seed=0)
    busy = (time.process_time() - start) / seconds
    runs = sum(check["runs"] for check in result.checks if check["name"] != "divergence")
    print(
        f"{result.agreement[0]} of {result.probes} as the twin decides, all checks passed: "
        f"{result.passed}, {runs} circuits, {seconds:.0f} s, {busy:.1f} cores busy"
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
        compare([orl().images[index] for index in chosen], 32, seed)
    compare(orl().images, 64, 0)
