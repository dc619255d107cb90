"""Speed beside the peers, and on large inputs."""

import numpy as np

import qfr
from benchmarks.common import benchmark, run_peer, timed
from tests.matrices import random_matrix


@benchmark(one_thread=True)
def hhl_peer():
    """solve beside quantum-linear-solvers, condition number 10"""
    rng, solve = np.random.default_rng(0), qfr.solve
    for size in (16, 8, 4, 2):
        matrix, b = random_matrix(rng, size, 10), rng.normal(size=size)
        _, first = timed(solve, matrix, b)
        result, warm = timed(solve, matrix, b, repeats=9)
        peer = run_peer("hhl", matrix=matrix.tolist(), b=b.tolist())
        miss = np.linalg.norm(
            peer["direction"] - result.reference / np.linalg.norm(result.reference)
        )
        print(
            f"N={size}: qfr {warm * 1e3:.1f} ms (first call {first * 1e3:.1f} ms), error "
            f"{result.error:.1e}; peer {peer['seconds']:.2f} s, error {miss:.1e}; "
            f"{peer['seconds'] / warm:.0f}x (first call {peer['seconds'] / first:.0f}x)"
        )


@benchmark(one_thread=True)
def qpca_peer():
    """QPCA beside qiskit-algorithms' PhaseEstimation"""
    rng, estimator = np.random.default_rng(0), qfr.QPCA(seed=0)
    for size in (8, 4):
        samples = rng.normal(size=(100, size)) @ random_matrix(rng, size, 3)
        _, first = timed(estimator.fit, samples)
        _, warm = timed(estimator.fit, samples, repeats=9)
        peer = run_peer("phase_estimation", covariance=np.cov(samples.T).tolist())
        values = estimator.explained_variance_
        print(
            f"N={size}: qfr {warm * 1e3:.1f} ms (first call {first * 1e3:.1f} ms), error "
            f"{estimator.checks_[0].error:.1e}; peer {peer['seconds']:.2f} s, error "
            f"{np.abs(values - peer['eigenvalue']).min() / values[0]:.1e}; "
            f"{peer['seconds'] / warm:.0f}x (first call {peer['seconds'] / first:.0f}x)"
        )
