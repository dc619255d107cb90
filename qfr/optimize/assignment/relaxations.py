"""Solvers that relax the permutation matrix. Each returns scores for `nearest_permutation`.

`soft` is the relaxed matrix, whose rows and columns should add up to 1. The named methods are there
for comparison, and their numbers of steps only bound the time.
"""

from collections.abc import Callable

import numpy as np

from qfr.optimize.assignment.problem import Assignment, clashes, nearest_permutation

# Keeps a logarithm or a quotient finite where an affinity has underflowed to 0.
_TINY = 1e-100


def graduated_assignment(
    problem: Assignment, steps: int = 60, final_beta: float = 30.0, inertia: float = 0.7
) -> np.ndarray:
    """Gold and Rangarajan's softassign: the gradient's softmax, at ever lower temperatures.

    The inverse temperature rises to `final_beta`, in units of the gradient's standard deviation.
    `inertia` keeps that share of the last step, without which a convex cost makes it oscillate.
    """
    soft = _barycentre(problem)
    for beta in np.geomspace(0.7, final_beta, steps):
        gradient = _centred(problem.gradient(soft))
        target = _sinkhorn(-gradient * (beta / (gradient.std() or 1)))
        soft = inertia * soft + (1 - inertia) * target
    return soft


def path_following(problem: Assignment, steps: int = 50) -> np.ndarray:
    """GNCCP (Liu and Qiao): Frank-Wolfe on (1 - |z|) cost + z |X|^2, as z goes from 1 to -1."""
    soft = _barycentre(problem)
    # |X|^2 is weighed by the cost's own curvature, so that both matter along the path. Power
    # iteration finds that curvature.
    direction = np.eye(problem.size) - soft
    for _ in range(10):
        direction /= np.linalg.norm(direction) or 1
        direction = _centred(problem.gradient(direction) - problem.linear)
    weight = np.linalg.norm(direction) / 8 or 1.0
    for z in np.linspace(1, -1, steps + 2)[1:-1]:
        soft = frank_wolfe(problem, 15, soft, convexity=2 * z * weight / (1 - abs(z)))
    return soft


def frank_wolfe(
    problem: Assignment, steps: int, start: np.ndarray | None = None, convexity: float = 0.0
) -> np.ndarray:
    """Descent on cost + convexity |X|^2 / 2, as in FAQ; by default from the barycentre."""
    soft = _barycentre(problem) if start is None else start
    eye = np.eye(problem.size)
    gradient = problem.gradient(soft) + convexity * soft
    for _ in range(steps):
        step = eye[nearest_permutation(-gradient)] - soft
        # How the gradient changes along the step.
        bend = problem.gradient(step) - problem.linear + convexity * step
        length = _line_search(np.vdot(gradient, step), np.vdot(bend, step))
        soft, gradient = soft + length * step, gradient + length * bend
        if length < 1e-3:
            break
    return soft


def spectral(problem: Assignment) -> np.ndarray:
    """SM (Leordeanu and Hebert): the affinity's leading eigenvector."""
    return _iterate(problem, _affinity(problem))


def spectral_affine(problem: Assignment) -> np.ndarray:
    """SMAC (Cour, Srinivasan and Shi): the same, among matrices with equal row and column sums."""
    affinity = _affinity(problem)

    def projected(soft: np.ndarray) -> np.ndarray:
        scores = affinity(soft)
        return _centred(scores) + scores.mean()

    return _iterate(problem, projected)


def probabilistic(problem: Assignment) -> np.ndarray:
    """PGM (Egozi, Keller and Guterman): each assignment's affinities grow with its probability."""
    affinity = _affinity(problem)
    soft, gain = _barycentre(problem), 1.0
    for _ in range(30):
        updated = _sinkhorn(np.log(gain * affinity(soft) + _TINY))
        soft, gain = updated, gain * updated / np.maximum(soft, _TINY)
    return soft


def integer_projected(problem: Assignment) -> np.ndarray:
    """IPFP (Leordeanu, Hebert and Sukthankar): climb towards the best permutation, and keep it."""
    affinity, eye = _affinity(problem), np.eye(problem.size)
    soft, corners = _barycentre(problem), []
    for _ in range(50):
        scores = affinity(soft)
        corners.append(eye[nearest_permutation(scores)])
        step = corners[-1] - soft
        length = _line_search(-np.vdot(scores, step), -np.vdot(affinity(step), step))
        soft = soft + length * step
        if length * np.abs(step).max() < 1e-6:
            break
    return max(corners, key=lambda corner: np.vdot(affinity(corner), corner))


def reweighted_walks(problem: Assignment) -> np.ndarray:
    """RRWM (Cho, Lee and Lee): a random walk that jumps towards one-to-one matchings."""
    affinity = _affinity(problem)

    def walk(soft: np.ndarray) -> np.ndarray:
        walked = affinity(soft) + _TINY
        # The weights are the method's alpha = 0.2 and beta = 30.
        jumped = _sinkhorn(30 * walked / walked.max())
        return 0.2 * walked / walked.sum() + 0.8 * jumped / len(soft)

    return _iterate(problem, walk)


RELAXATIONS: dict[str, Callable[[Assignment], np.ndarray]] = {
    "sm": spectral,
    "smac": spectral_affine,
    "pgm": probabilistic,
    "ipfp": integer_projected,
    "rrwm": reweighted_walks,
    "ga": graduated_assignment,
    "gnccp": path_following,
}


def _affinity(problem: Assignment) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplication by the affinity matrix, which has exp(-cost / width) for two assignments.

    The spectral methods and their successors maximise, and need such a matrix of positive entries.
    """
    costs = problem.lawler()
    unused = clashes(np.argwhere(np.ones_like(problem.linear)))
    diagonal = np.eye(len(costs), dtype=bool)
    matrix = np.zeros_like(costs)
    # The costs of single nodes and of pairs differ in scale, so each kind gets its own width.
    for part in (diagonal, ~diagonal & ~unused):
        if part.any():
            excess = costs[part] - costs[part].min()
            width = 0.15 * excess.mean() or 1
            matrix[part] = np.exp(-excess / width)
    return lambda soft: (matrix @ soft.ravel()).reshape(soft.shape)


def _iterate(problem: Assignment, update: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Power iteration, from the barycentre."""
    soft = _barycentre(problem)
    for _ in range(100):
        previous, soft = soft, update(soft)
        soft = soft / np.linalg.norm(soft)
        if np.linalg.norm(soft - previous) < 1e-6:
            break
    return soft


def _sinkhorn(logits: np.ndarray) -> np.ndarray:
    """exp(logits), scaled to be nearly doubly stochastic."""
    # Each row and column gets a largest entry of 1, and none is so small that it would underflow.
    logits = logits - logits.max(axis=1, keepdims=True)
    kernel = np.exp(np.maximum(logits - logits.max(axis=0), -60))
    rows = np.ones(len(kernel))
    for _ in range(10):
        columns = 1 / (rows @ kernel)
        rows = 1 / (kernel @ columns)
    return rows[:, None] * kernel * columns


def _line_search(slope: float, curvature: float) -> float:
    """The t in [0, 1] that minimises slope t + curvature t^2 / 2."""
    if curvature > 0:
        return float(np.clip(-slope / curvature, 0, 1))
    return 1.0 if slope + curvature / 2 < 0 else 0.0


def _centred(matrix: np.ndarray) -> np.ndarray:
    """Without its row and column means, which are the same for every permutation."""
    matrix = matrix - matrix.mean(axis=0)
    return matrix - matrix.mean(axis=1, keepdims=True)


def _barycentre(problem: Assignment) -> np.ndarray:
    """The mean of all permutation matrices."""
    return np.full((problem.size,) * 2, 1 / problem.size)
