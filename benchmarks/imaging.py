"""Single-pixel reconstruction."""

import time

import numpy as np
from skimage.data import camera

import qfr
from benchmarks.common import benchmark, data
from qfr.imaging import bucket_signals, hadamard_patterns, reconstruct, resize
from qfr.studies import datasets

METHODS = ("correlation", "differential", "least-squares", "compressive")


def decibels(found, truth):
    """Peak signal-to-noise ratio, after the scale and offset that suit `found` best."""
    fitted = np.polyval(np.polyfit(found.ravel(), truth.ravel(), 1), found)
    return 10 * np.log10(truth.max() ** 2 / np.mean((fitted - truth) ** 2))


@benchmark(one_thread=True)
def reconstruction():
    """A 128x128 picture from 4,096 random patterns, and the real car from a quarter of its scan."""
    rng, picture = np.random.default_rng(0), resize(camera() / 255, 128, 128)
    patterns = rng.integers(0, 2, (4096, 128, 128), np.uint8)
    signals = bucket_signals(picture, patterns)
    for method in METHODS:
        start = time.process_time()
        found = reconstruct(patterns, signals, method, signed=method in METHODS[:2])
        print(
            f"{method:14} {decibels(found, picture):5.1f} dB {time.process_time() - start:5.1f} s"
        )
    scan = np.load(data("ghost") / "hadamard_scheidt" / "complex_hologram.npz")
    patterns, signals = scan["patterns"], scan["buckets"][0, 0]
    whole = reconstruct(patterns, signals)
    coarse = 2.0 * hadamard_patterns(32, coarse_first=True)[:256].reshape(256, -1) - 1
    quarters = {
        "coarsest": [(coarse @ patterns.T).argmax(axis=1)],
        "random": [rng.permutation(1024)[:256] for _ in range(10)],
    }
    for name, choices in quarters.items():
        for method in ("correlation", *METHODS[2:]):
            found = [reconstruct(patterns[kept], signals[kept], method) for kept in choices]
            likeness = np.mean([np.corrcoef(one.ravel(), whole.ravel())[0, 1] for one in found])
            print(f"car, {name} quarter, {method:14} correlation with the whole {likeness:.3f}")


@benchmark(one_thread=True)
def single_pixel_faces():
    """20 ORL people named by the twin from random 0/1 patterns for 32x32 pixels, 10 splits."""
    faces = datasets.faces(data("orl"), 20)
    images, labels, rng = np.array(faces.images), np.array(faces.labels), np.random.default_rng(0)
    splits = [rng.permuted(np.tile(range(10), (20, 1)), axis=1).ravel() < 5 for _ in range(10)]
    galleries = [qfr.FaceRecognizer(classical=True).fit(images[at], labels[at]) for at in splits]
    probes = [resize(image, 32, 32) for image in images]
    patterns = rng.integers(0, 2, (512, 32, 32))

    def report(name, found):
        shares = []
        for gallery, enrolled in zip(galleries, splits, strict=True):
            answer = gallery.identify(np.array(found)[~enrolled])
            shares.append(np.mean([answer.nearest, answer.names] == labels[~enrolled], axis=1))
        print(f"{name:36}", "nearest {:.1%}  named {:.1%}".format(*np.mean(shares, axis=0)))

    report("the pictures themselves", probes)
    for count, method in ((256, "differential"), (128, None), (256, None), (512, None)):
        shown = patterns[:count]
        found = [reconstruct(shown, bucket_signals(probe, shown), method) for probe in probes]
        quality = np.mean(list(map(decibels, found, probes)))
        report(f"{count} patterns, {method or 'default'}, {quality:.1f} dB", found)
