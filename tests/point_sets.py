"""Synthetic graph-matching problems, for tests and benchmarks."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.stats import special_ortho_group


def noisy_pairs(rng, count, size=15, noise=0.03, rotation=0.0, outliers=(0, 0)):
    """Random points, and a shuffled copy jittered and turned by up to `rotation` degrees."""
    pairs, matchings = [], []
    for _ in range(count):
        shared = rng.random((size, 2))
        first, second = (np.vstack([shared, rng.random((extra, 2))]) for extra in outliers)
        angle = np.radians(rng.uniform(-rotation, rotation))
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        order = rng.permutation(len(second))
        pairs.append((first, (second + rng.normal(0, noise, second.shape))[order] @ turn))
        matchings.append(np.append(np.argsort(order)[:size], [-1] * outliers[0]).astype(int))
    return pairs, matchings


def noisy_stacks(rng, count, size=10, good=3, bad=5, noise=1.2):
    """Stacks whose first `good` channels are noisy copies of each other, and the rest unrelated."""
    pairs, matchings = [], []
    for _ in range(count):
        first, second = rng.normal(size=(2, good + bad, size, size))
        second[:good] = (first[:good] + noise * second[:good]) / np.hypot(1, noise)
        order = rng.permutation(size)
        first, second = (stack + stack.transpose(0, 2, 1) for stack in (first, second))
        pairs.append((first, second[:, order[:, None], order]))
        matchings.append(np.argsort(order))
    return pairs, matchings


def with_missing(rng, pairs, matchings, count):
    """The same pairs without `count` random points of each second graph."""
    shortened, truths = [], []
    for (first, second), matching in zip(pairs, matchings, strict=True):
        kept = np.sort(rng.permutation(len(second))[count:])
        shortened.append((first, second[kept]))
        truths.append(np.where(np.isin(matching, kept), np.searchsorted(kept, matching), -1))
    return shortened, truths


def turning_views(rng, angles, size=30, axis=(1, 1, 0.4), pixels=300, distance=None):
    """One random cube of points, seen with a pixel of noise after each turn, in degrees.

    `distance` is the camera's, in widths of the cube; by default it is infinite.
    """
    points, views = (rng.random((size, 3)) - 0.5) * pixels, []
    for angle in np.radians(angles):
        turned = Rotation.from_rotvec(angle * np.divide(axis, np.linalg.norm(axis))).apply(points)
        nearness = 1 if distance is None else 1 - turned[:, 2:] / (distance * pixels)
        views.append(turned[:, :2] / nearness + rng.normal(size=(size, 2)))
    return views


def turned_pairs(rng, count, widest=60, **options):
    """Two views each of different point sets, up to `widest` degrees apart."""
    views = [turning_views(rng, [0, rng.uniform(0, widest)], **options) for _ in range(count)]
    orders = [rng.permutation(len(first)) for first, _ in views]
    pairs = [(first, second[order]) for (first, second), order in zip(views, orders, strict=True)]
    return pairs, [np.argsort(order) for order in orders]


def region_pairs(rng, count, part, whole, dimensions=2, noise=0.0, moved=False, matrices=False):
    """The `part` points nearest to one of `whole` random points, and that whole.

    `moved` turns, scales and shifts the part. `matrices` gives distance matrices instead.
    """
    pairs, matchings = [], []
    for _ in range(count):
        points = rng.random((whole, dimensions))
        inside = rng.permutation(cdist(points[:1], points)[0].argsort()[:part])
        copy = points[inside] + rng.normal(0, noise, (part, dimensions))
        if moved:
            copy = 7 * copy @ special_ortho_group.rvs(dimensions, random_state=rng) + 3
        pairs.append((cdist(copy, copy), cdist(points, points)) if matrices else (copy, points))
        matchings.append(inside)
    return pairs, matchings
