"""Sums and products of real numbers on the Fourier-basis circuits.

Those circuits take integers. This module rounds numbers to fixed or floating point, splits a long
sum or product into a tree of short runs, and scales the outcome back.
"""

import math

import numpy as np

from qfr.circuits.arithmetic import (
    MAX_OPERAND_BITS,
    adder_template,
    multiplier_template,
    signed,
    sum_bits,
)
from qfr.execution.runner import Runner

# The addends of one circuit in a tree. Fewer would need more levels, and more a wider register.
ADDER_BLOCK = 32


def addend_bits(count: int, tol: float) -> int:
    """The bits of each of `count` addends, if their sum may be off by `tol` of the largest."""
    return min(MAX_OPERAND_BITS, math.ceil(math.log2(count / tol)))


def mantissa_bits(count: int, tol: float) -> int:
    """The bits of each of `count` factors' mantissas, if their product may be off by `tol`."""
    # Each factor and each product is rounded once, by at most 2^-bits of its size.
    return addend_bits(2 * count, tol)


def adder_tree(count: int) -> list[tuple[int, int]]:
    """For each level of the tree that sums `count` addends: its runs, and the addends of each."""
    # Many runs of one short circuit share its assembly, which costs far more than running it.
    if count <= 2 * ADDER_BLOCK:
        return [(1, count)]
    runs = math.ceil(count / ADDER_BLOCK)
    return [(runs, ADDER_BLOCK), *adder_tree(runs)]


def add_integers(runner: Runner, rows: np.ndarray) -> np.ndarray:
    """The sum of each row of integers, from one adder run per row, or a tree for a long row."""
    for runs, count in adder_tree(rows.shape[1]):
        addends = np.pad(rows, [(0, 0), (0, runs * count - rows.shape[1])]).reshape(-1, count)
        bits = sum_bits(addends)
        outcomes = runner.integers(adder_template(count, bits), addends)
        totals = [signed(outcome, bits) for outcome in outcomes]
        # Only the last level's total can be too large for an int64.
        rows = np.array(totals, np.int64 if runs > 1 else float).reshape(len(rows), runs)
    return rows[:, 0]


def add(runner: Runner, rows: np.ndarray, tol: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum within `tol` of its largest entry, and the standard error from rounding.

    The fixed-point step is a power of two, so entries that are multiples of it add exactly.
    """
    bits = addend_bits(rows.shape[1], tol)
    exponents = np.frexp(np.abs(rows).max(axis=1))[1] - bits
    scaled = np.ldexp(rows, -exponents[:, None])
    integers = np.round(scaled).astype(np.int64)
    # An entry that had to be rounded is off by a uniform share of a step, of variance 1/12.
    stderr = np.ldexp(np.sqrt((integers != scaled).sum(axis=1) / 12), exponents)
    # Low bits that are zero in every addend need no qubits.
    used_bits = np.bitwise_or.reduce(integers, axis=1)
    lowest_bit = np.maximum(used_bits & -used_bits, 1)  # x & -x is the lowest set bit of x
    unused = np.log2(lowest_bit).astype(int)
    totals = add_integers(runner, integers >> unused[:, None])
    with np.errstate(over="ignore"):
        return np.ldexp(totals, exponents + unused), stderr


def log_products(runner: Runner, logs: np.ndarray, tol: float) -> np.ndarray:
    """The log of the product of each row's factors exp(logs), the product within `tol`.

    Each factor is a mantissa and an exponent, so no product can overflow or underflow. Mantissas
    are multiplied in pairs, level by level. Equal pairs in a row run once, which makes the
    tree a square-and-multiply for repeated factors. The adder then sums the exponents.
    """
    bits = mantissa_bits(logs.shape[1], tol)
    exponents = np.floor(logs / np.log(2)).astype(np.int64) + 1
    mantissas = np.round(np.exp(logs - (exponents - bits) * np.log(2))).astype(np.int64)
    mantissas = np.minimum(mantissas, 2**bits - 1)
    all_exponents = [exponents]  # the factors' own, then what each level's rounding adds
    while mantissas.shape[1] > 1:
        paired = mantissas.shape[1] // 2 * 2
        pairs = mantissas[:, :paired].reshape(-1, 2)
        row_of_pair = np.repeat(np.arange(len(logs)), paired // 2)
        labelled = np.column_stack([row_of_pair, pairs])
        distinct, where = np.unique(labelled, axis=0, return_inverse=True)
        products = runner.integers(multiplier_template(bits), distinct[:, 1:])
        rounded = np.array([_renormalise(product, bits) for product in products])
        rounded = rounded[where.ravel()].reshape(len(logs), -1, 2)
        # An odd factor waits for the next level.
        mantissas = np.hstack([rounded[..., 0], mantissas[:, paired:]])
        all_exponents.append(rounded[..., 1])
    exponent = add_integers(runner, np.hstack(all_exponents))
    return np.log(mantissas[:, 0] / 2**bits) + np.log(2) * exponent


def _renormalise(product: int, bits: int) -> tuple[int, int]:
    """The product of two mantissas as a mantissa of `bits` bits, and the change of exponent."""
    fraction, length = math.frexp(max(product, 1))
    return min(round(fraction * 2**bits), 2**bits - 1), length - 2 * bits
