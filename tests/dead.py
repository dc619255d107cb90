"""Dead backends: circuits are built and sent as usual, and garbage comes back."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from qfr.execution.aer import sampling, simulator

KINDS = ["uniform", "zeros", "constant", "random"]


def garbage(kind, width, shots, rng):
    """Counts over `width` bits that owe nothing to any circuit."""
    bits = rng.integers(2, size=(shots if kind == "uniform" else 8, width))
    outcomes = [int("".join(map(str, row)), 2) for row in bits] if width > 62 else None
    outcomes = outcomes or (bits @ (1 << np.arange(width))).tolist()
    if kind == "random":
        outcomes = [outcomes[i] for i in rng.choice(8, shots, p=rng.dirichlet(np.ones(8)))]
    elif kind != "uniform":
        outcomes = [outcomes[0] * (kind == "constant")] * shots
    return dict(Counter(outcomes))


@contextmanager
def dead_backend(kind, seed=0):
    """Replace Aer's counts, ideal or noisy, and those that are drawn from its probabilities."""
    rng, real = np.random.default_rng(seed), simulator.outcomes

    def outcomes(result, index):
        counts, header = real(result, index), result.results[index].header
        return garbage(kind, header["memory_slots"], sum(counts.values()), rng)

    def drawn(exact, shots, seed):
        return garbage(kind, len(exact).bit_length() - 1, shots, rng)

    with (
        patch.object(sampling, "drawn", drawn),
        patch.object(simulator, "outcomes", outcomes),
        patch("qfr.execution.aer.local.outcomes", outcomes),
    ):
        yield
