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
    """20 ORL people named by the classical twin, from random 0/1 patterns for 32x32 pixels."""
    faces = datasets.faces(data("orl"), 20)
    images, labels = faces.images, np.array(faces.labels)
    enrolled = np.arange(200) % 10 < 5
    gallery = qfr.FaceRecognizer(classical=True, seed=0)
    gallery.fit([images[at] for at in np.flatnonzero(enrolled)], labels[enrolled])
    probes = [resize(images[at], 32, 32) for at in np.flatnonzero(~enrolled)]
    patterns = np.random.default_rng(0).integers(0, 2, (1024, 32, 32))

    def report(name, found):
        closest = np.mean(gallery.predict(found) == labels[~enrolled])
        named = np.mean(gallery.identify(found).names == labels[~enrolled])
        quality = np.mean(list(map(decibels, found, probes)))
        print(f"{name:28} {quality:5.1f} dB  closest {closest:.0%}  named {named:.0%}", flush=True)

    report("the pictures themselves", [probe + 1e-9 * patterns[0] for probe in probes])
    cases = [(256, method) for method in METHODS[1:3]] + [(2**n, None) for n in range(7, 10)]
    for count, method in cases:
        shown = patterns[:count]
        found = [reconstruct(shown, bucket_signals(probe, shown), method) for probe in probes]
        report(f"{count} patterns, {method or 'default'}", found)
