"""Accuracy of the linear algebra, on amplitudes and from counts."""

import warnings
from collections import Counter

import numpy as np
from qiskit.circuit.random import random_circuit
from sklearn.datasets import load_wine

import qfr
from benchmarks.common import benchmark, timed
from tests.matrices import KINDS, random_matrix, random_system, with_spectrum
from tests.shot_cases import CASES, deviations


@benchmark
def systems():
    """500 random systems of every kind, and condition number 10,000"""
    errors, seconds = timed(lambda: [qfr.solve(*random_system(seed)).error for seed in range(500)])
    print(f"{sum(e > 1e-6 for e in errors)} of 500 miss; worst {max(errors):.1e}; {seconds:.0f} s")
    rng = np.random.default_rng(0)
    for kind in KINDS:
        matrix = random_matrix(rng, 8, 1e4, kind)
        result, seconds = timed(qfr.solve, matrix, rng.normal(size=8), tol=1e-3)
        print(f"condition 1e4, N=8, {kind}: error {result.error:.1e}, {seconds:.1f} s")


@benchmark(one_thread=True)
def shots():
    """coverage of 95% intervals over 200 seeds, and the fall of the error with shots"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    for name, call in CASES.items():
        errors, stderr = np.concatenate(
            [deviations(call(shots=10_000, seed=seed)) for seed in range(200)], axis=1
        )
        few = np.concatenate([deviations(call(shots=1000, seed=seed))[0] for seed in range(200)])
        slope = np.log10(np.linalg.norm(errors) / np.linalg.norm(few))
        print(f"{name}: coverage {np.mean(errors <= 1.96 * stderr):.1%}, slope {slope:.2f}")
    errors = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        matrix = random_matrix(rng, 4, 4, KINDS[seed % 6])
        errors.append(qfr.solve(matrix, rng.normal(size=4), shots=100_000, seed=seed).error)
    print(
        f"4x4, condition 4, 100,000 shots: median {np.median(errors):.2%}, worst {max(errors):.2%}"
    )


def _every_routine(seed, **run):
    """The check of each routine on well-conditioned 4x4 input."""
    rng = np.random.default_rng(seed)
    A, X, Y = (random_matrix(rng, 4, 4, kind) for kind in (KINDS[seed % 6], "definite", "definite"))
    b, c = rng.normal(size=(2, 4))
    rows = rng.normal(size=(50, 4)) @ with_spectrum(rng, [1, 1.3, 1.6, 2])
    run["seed"] = seed
    yield from (qfr.encode(b, **run), qfr.solve(A, b, **run), qfr.inv(A, **run))
    yield from (qfr.trace(A, **run), qfr.det(A, absolute=True, **run), qfr.logdet(X, **run))
    yield from (qfr.divergence(X, Y, **run), qfr.eigh(X, **run))
    yield from (qfr.linalg.expectation(A, b, X, **run), qfr.linalg.overlap(A, b, c, **run))
    yield from qfr.QPCA(2, **run).fit(rows).checks_


@benchmark(one_thread=True)
def verdicts():
    """the share of well-conditioned 4x4 cases that pass at 100,000 shots, and QPCA on wine"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    seeds, passed, worst = 20, Counter(), Counter()
    for seed in range(seeds):
        for result in _every_routine(seed, shots=100_000):
            passed[result.name] += result.passed
            worst[result.name] = max(worst[result.name], result.error)
    for name, count in passed.items():
        print(f"{name}: {count} of {seeds} pass, worst error {worst[name]:.1e}")
    pca = qfr.QPCA(2, shots=100_000, seed=0).fit(load_wine().data)
    (check,) = pca.checks_
    print(f"wine: variances {check.value[0]} +- {check.stderr[0]} for {check.reference[0]}")


@benchmark(one_thread=True)
def circuit_inputs():
    """solves whose b is a random two-qubit circuit, on 4x4 matrices of every kind"""
    runs = {"amplitudes": {}, "amplified": {"amplify": True}, "100,000 shots": {"shots": 100_000}}
    for name, run in runs.items():
        errors = []
        for seed in range(24):
            matrix = random_matrix(np.random.default_rng(seed), 4, 4, KINDS[seed % 6])
            errors.append(
                qfr.solve(matrix, random_circuit(2, 4, seed=seed), seed=seed, **run).error
            )
        print(f"{name}: median error {np.median(errors):.1e}, worst {max(errors):.1e}")


@benchmark
def oracles():
    """the error of the flat clock, and the orders of the Trotter and density oracles"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    rng = np.random.default_rng(0)
    matrix, b = random_matrix(rng, 4, 10), rng.normal(size=4)
    for clock in ("flat", "kaiser"):
        errors = [qfr.solve(matrix, b, clock=clock, clock_bits=m).error for m in (4, 5, 6, 7)]
        print(f"{clock} clock of 4 to 7 qubits:", ", ".join(f"{error:.1e}" for error in errors))
    hermitian = random_matrix(rng, 4, 10, "hermitian")
    for order, steps in ((1, 2000), (2, 50), (4, 8)):
        few, many = (
            qfr.solve(hermitian, b, oracle="trotter", order=order, steps=n, tol=1e-11).error
            for n in (steps, 2 * steps)
        )
        print(f"solve, Trotter order {order}: measured order {np.log2(few / many):.2f}")
    samples = rng.normal(size=(30, 4)) * [3, 2, 1.5, 1] @ np.linalg.qr(matrix)[0]
    few, many = (
        qfr.QPCA(oracle="density", steps=n, seed=0).fit(samples).checks_[0].error
        for n in (20_000, 40_000)
    )
    print(f"QPCA from copies: errors {few:.1e}, {many:.1e}; order {np.log2(few / many):.2f}")
