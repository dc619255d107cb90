"""Synthetic graph-matching problems, for tests and benchmarks."""

import numpy as np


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
