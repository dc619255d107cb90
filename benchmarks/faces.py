"""Face recognition by the classical twin: accuracy, doses, strangers and photographs."""

import math
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.io import loadmat

import qfr
from benchmarks.common import benchmark, data
from qfr.errors import SkippedFileWarning
from qfr.faces import evaluate, read_faces
from qfr.faces.pictures.amplitudes import to_intensities, unit_rows
from qfr.faces.probes import Probe
from qfr.faces.state.spectra import Sums, exact_values

#: Each set, and how many pictures of each person are enrolled.
SETS = {"orl": 5, "georgia_tech": 8, "yale_b": 10}


@cache
def face_set(name):
    """A set's pictures and labels."""
    if name == "orl":
        with warnings.catch_warnings(action="ignore", category=SkippedFileWarning):
            found = read_faces(data(name))
        return np.array(found.images), np.array(found.labels)
    if name == "georgia_tech":
        stored = loadmat(data(name) / "GT_40x30.mat")
        rows, labels, shape = stored["inputData"].T, stored["inputLabel"], (40, 30)
    else:
        stored = loadmat(data(name) / "YaleB_32x32.mat")
        rows, labels, shape = stored["fea"], stored["gnd"], (32, 32)
    return rows.reshape(-1, *shape, order="F").astype(float), labels.ravel().astype(int)


def sets_at_hand():
    for name in SETS:
        if any(path.name != "SOURCE.txt" for path in data(name).glob("*")):
            yield name
        else:
            print(f"{name}: not under QFR_DATA; see docs/data.md")


def split_of(name, seed):
    """The indices of the pictures to enrol, and of the others."""
    labels, rng = face_set(name)[1], np.random.default_rng(seed)
    orders = [rng.permutation(np.flatnonzero(labels == one)) for one in np.unique(labels)]
    parts = [np.split(order, [SETS[name]]) for order in orders]
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def report(title, name="orl", options=None, **plan):
    recognizer = qfr.FaceRecognizer(classical=True, **options or {})
    plan = {"train": SETS[name], "splits": 20, "seed": 0} | plan
    found = evaluate(*face_set(name), recognizer, **plan)
    figures = (f"{method} {m:.2%} ({s:.2%})" for method, (m, s) in found.summary().items())
    print(f"{title}: {', '.join(figures)}\n    {' '.join(found.remarks())}")


@benchmark
def accuracy():
    """the twin on three face sets, 20 splits, beside eigenfaces and Fisherfaces"""
    for name in sets_at_hand():
        report(name, name)


@benchmark
def doses():
    """the twin on ORL ghost images through a camera, 20 splits, or 5 where it fails"""
    for photons in (300, 1000, 3000, 10_000, 30, 100):
        report(f"{photons:,} photons", photons=photons, splits=20 if photons > 100 else 5)


@benchmark
def no_camera():
    """the twin on ORL with sampled votes and flags, 10 splits"""
    images, labels = face_set("orl")
    right = {photons: [] for photons in (1000, 3000, 10_000, 30_000, 100_000)}
    for seed in range(10):
        known, asked = split_of("orl", seed)
        model = qfr.FaceRecognizer(classical=True, threshold=math.inf, seed=seed)
        model.fit(images[known], labels[known])
        for photons, shares in right.items():
            names = model.identify(images[asked], photons=photons, camera=False).names
            shares.append(np.mean(names == labels[asked]))
    for photons, shares in right.items():
        print(
            f"{photons:,} photons: {np.mean(shares):.2%} ({np.std(shares, ddof=1) / 10**0.5:.2%})"
        )


@benchmark
def variants():
    """the other descriptors, and one picture of each person, 5 splits"""
    few = {"splits": 5, "baselines": False}
    for name in sets_at_hand():
        report(f"{name}, weights", name, {"descriptor": "weights"}, **few)
    for options in ({"descriptor": "image"}, {"features": "qica"}, {"sparsity": 0.5}):
        report(options, options=options, **few)
    report("one picture each", train=1, splits=5)


@benchmark
def stages():
    """the twin's accuracy with each stage of the state protocol taken out, 3 splits"""
    for name in sets_at_hand():
        images, labels = face_set(name)
        right = {}
        for seed in range(3):
            known, asked = split_of(name, seed)
            recognizer = qfr.FaceRecognizer(classical=True).fit(images[known], labels[known])
            probes = [Probe(row) for row in to_intensities(images[asked], 32)]
            for title, table in _ablations(recognizer.gallery_.model, probes):
                names = recognizer.classes_[table.argmin(axis=1)]
                right.setdefault(title, []).append(np.mean(names == labels[asked]))
        print(f"{name}:", ", ".join(f"{title} {np.mean(v):.2%}" for title, v in right.items()))


def _ablations(model, probes):
    """Each variant's divergences from the people, with no rank or resolution cut off."""
    model = replace(model, settings=replace(model.settings, rank=None, resolution=None))

    def divergences(shared=model.shared, **changes):
        changed = replace(model, shared=shared, settings=replace(model.settings, **changes))
        return changed.calculate(probes).values

    whole, ridge = divergences(), model.settings.ridge
    yield "whole", whole
    sums = Sums.exact(exact_values(model.matrices()[1:]), ridge)
    yield "no determinant and trace", whole - sums.offsets(ridge, ridge)
    yield "one view", divergences(views=1)
    yield "no QPCA", divergences(shared=0 * model.shared)
    noise = unit_rows(np.random.default_rng(0).normal(size=model.shared.shape))
    yield "random directions", divergences(noise * np.linalg.norm(model.shared, axis=1)[:, None])
    # A huge ridge leaves 1 - <v|Z^T Z|v> / r: the plain overlap, as a swap test would give it.
    flat = replace(model, shared=0 * model.shared)
    offsets = Sums.exact(exact_values(flat.matrices()[1:]), 1e3).offsets(1e3, 1e3)
    yield "overlap in place of the inverse", divergences(flat.shared, ridge=1e3) - offsets
    yield "no poses", divergences(poses=0)
