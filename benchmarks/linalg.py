"""Accuracy of the linear algebra, on amplitudes and from counts."""

import warnings

import numpy as np

import qfr
from benchmarks.common import benchmark, timed
from tests.matrices import KINDS, random_matrix, random_system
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
