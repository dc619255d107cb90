"""The inner loops of `objectives`: QAOA's layers on a state vector, forwards and backwards.

For the standard ansatz, each amplitude is stored times i^|x|, where |x| counts the ones in x. That
changes no probability, and makes the mixer a real rotation, which treats real and imaginary parts
alike and so vectorises. Its loops see the state as `reals`, with the two parts interleaved. Two
amplitudes that differ only in qubit q then lie a `stride` of 2^(q + 1) numbers apart.
"""

import numpy as np

from qfr._util.compiling import compiled, inlined

# States are handled in chunks of this many qubits, which stay in the processor's cache.
_CHUNK_QUBITS = 12
# Slices vectorise better than indices, but up to this length they cost more than their arithmetic.
_SHORT_STRIDE = 8


@compiled
def _chunk_phases(out: np.ndarray, base: np.ndarray, energies: np.ndarray, gamma: float) -> None:
    """Write exp(-i gamma E) for a chunk into `out`, with only one exponential for each qubit.

    `base` has the phases of the first chunk. The energies of any other differ from that one's by a
    linear function of the bits, so the ratio of their phases is a product with a factor for each.
    """
    out[0] = np.exp(-1j * gamma * energies[0])
    size = 1
    while size < len(out):
        step = np.exp(-1j * gamma * (energies[size] - energies[0])) * np.conj(base[size])
        low, high = out[:size], out[size : 2 * size]
        for i in range(size):
            high[i] = low[i] * step
        size *= 2
    for i in range(len(out)):
        out[i] *= base[i]


@compiled
def _rotate(reals: np.ndarray, stride: int, cos: float, sin: float) -> None:
    """Rotate the one qubit whose 0 and 1 lie `stride` numbers apart."""
    for start in range(0, len(reals), 2 * stride):
        low, high = reals[start : start + stride], reals[start + stride : start + 2 * stride]
        for i in range(stride):
            low[i], high[i] = cos * low[i] - sin * high[i], sin * low[i] + cos * high[i]


@inlined
def _turn_four(
    a: float, b: float, c: float, d: float, cos: float, sin: float
) -> tuple[float, float, float, float]:
    """Rotate two qubits, given their amplitudes for 00, 01, 10 and 11."""
    a, b, c, d = cos * a - sin * b, sin * a + cos * b, cos * c - sin * d, sin * c + cos * d
    return cos * a - sin * c, cos * b - sin * d, sin * a + cos * c, sin * b + cos * d


@compiled
def _rotate_two(reals: np.ndarray, stride: int, cos: float, sin: float) -> None:
    """Rotate two neighbouring qubits in one pass."""
    if stride <= _SHORT_STRIDE:
        step = np.uint64(stride)  # with unsigned indices, Numba need not test for negative ones
        for start in range(0, len(reals), 4 * stride):
            for offset in range(stride):
                p = np.uint64(start + offset)
                q, r, s = p + step, p + step + step, p + step + step + step
                turned = _turn_four(reals[p], reals[q], reals[r], reals[s], cos, sin)
                reals[p], reals[q], reals[r], reals[s] = turned
        return
    for start in range(0, len(reals), 4 * stride):
        a, b = reals[start : start + stride], reals[start + stride : start + 2 * stride]
        c = reals[start + 2 * stride : start + 3 * stride]
        d = reals[start + 3 * stride : start + 4 * stride]
        for i in range(stride):
            a[i], b[i], c[i], d[i] = _turn_four(a[i], b[i], c[i], d[i], cos, sin)


@compiled
def _mix(state: np.ndarray, lowest: int, beta: float) -> None:
    """The mixer on every qubit of `state` from qubit `lowest` up."""
    reals, stride = state.view(np.float64), 2 << lowest
    cos, sin = np.cos(beta), np.sin(beta)
    while 4 * stride <= len(reals):
        _rotate_two(reals, stride, cos, sin)
        stride *= 4
    if stride < len(reals):
        _rotate(reals, stride, cos, sin)


@compiled
def _mixer_slope(adjoint: np.ndarray, state: np.ndarray, lowest: int) -> float:
    """Re <adjoint| dM/dbeta M^-1 |state>, for the mixer M on the qubits from `lowest` up."""
    left, right, stride = adjoint.view(np.float64), state.view(np.float64), 2 << lowest
    total = 0.0
    while stride < len(left):
        if stride <= _SHORT_STRIDE:
            # One flat pass, in which only the entries where the qubit is 0 count. They are picked
            # by a product and not by an `if`, so that the loop vectorises.
            a, b, c, d = left[stride:], right[:-stride], left[:-stride], right[stride:]
            for i in range(len(a)):
                total += (a[i] * b[i] - c[i] * d[i]) * ((i & stride) == 0)
        else:
            for start in range(0, len(left), 2 * stride):
                low, high = slice(start, start + stride), slice(start + stride, start + 2 * stride)
                a, b, c, d = left[high], right[low], left[low], right[high]
                for i in range(stride):
                    total += a[i] * b[i] - c[i] * d[i]
        stride *= 2
    return total


@compiled
def standard_state(
    energies: np.ndarray, initial: np.ndarray, gammas: np.ndarray, betas: np.ndarray
) -> np.ndarray:
    """The state after all layers, from `initial` or, if that is empty, the uniform one."""
    # The factors i^|x|, built up a qubit at a time.
    state = np.empty(len(energies), np.complex128)
    state[0] = 1.0 if len(initial) else len(state) ** -0.5
    size = 1
    while size < len(state):
        for i in range(size):
            state[size + i] = 1j * state[i]
        size *= 2
    for i in range(len(initial)):
        state[i] *= initial[i]
    chunk = min(len(state), 1 << _CHUNK_QUBITS)
    phases = np.empty(chunk, np.complex128)
    for layer in range(len(gammas)):
        base = np.exp(-1j * gammas[layer] * energies[:chunk])
        for start in range(0, len(state), chunk):
            part = state[start : start + chunk]
            _chunk_phases(phases, base, energies[start : start + chunk], gammas[layer])
            for i in range(chunk):
                part[i] *= phases[i]
            _mix(part, 0, betas[layer])
        _mix(state, _CHUNK_QUBITS, betas[layer])
    return state


@compiled
def standard_gradient(
    energies: np.ndarray,
    gammas: np.ndarray,
    betas: np.ndarray,
    state: np.ndarray,
    adjoint: np.ndarray,
) -> np.ndarray:
    """The gradient of <state|O|state>, given adjoint = O state. Overwrites both vectors."""
    depth = len(gammas)
    gradient = np.zeros(2 * depth)
    chunk = min(len(state), 1 << _CHUNK_QUBITS)
    phases = np.empty(chunk, np.complex128)
    for layer in range(depth - 1, -1, -1):
        by_beta, by_gamma = _mixer_slope(adjoint, state, _CHUNK_QUBITS), 0.0
        _mix(state, _CHUNK_QUBITS, -betas[layer])
        _mix(adjoint, _CHUNK_QUBITS, -betas[layer])
        base = np.exp(1j * gammas[layer] * energies[:chunk])
        for start in range(0, len(state), chunk):
            left, right = adjoint[start : start + chunk], state[start : start + chunk]
            levels = energies[start : start + chunk]
            by_beta += _mixer_slope(left, right, 0)
            _mix(left, 0, -betas[layer])
            _mix(right, 0, -betas[layer])
            _chunk_phases(phases, base, levels, -gammas[layer])
            for i in range(chunk):
                by_gamma += levels[i] * (np.conj(left[i]) * right[i]).imag
                left[i] *= phases[i]
                right[i] *= phases[i]
        gradient[layer], gradient[depth + layer] = 2 * by_gamma, 2 * by_beta
    return gradient


@compiled
def constrained_state(
    levels: np.ndarray,
    level_of: np.ndarray,
    pairs: np.ndarray,
    initial: np.ndarray,
    gammas: np.ndarray,
    betas: np.ndarray,
) -> np.ndarray:
    """The state over independent sets. Each row of `pairs` is two sets that the mixer couples.

    Set i has the energy levels[level_of[i]], so each distinct phase is computed only once.
    """
    state = initial.copy()
    for layer in range(len(gammas)):
        phases = np.exp(-1j * gammas[layer] * levels)
        for i in range(len(state)):
            state[i] *= phases[level_of[i]]
        cos, sin = np.cos(betas[layer]), -1j * np.sin(betas[layer])
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            state[a], state[b] = cos * state[a] + sin * state[b], sin * state[a] + cos * state[b]
    return state


@compiled
def constrained_gradient(
    levels: np.ndarray,
    level_of: np.ndarray,
    pairs: np.ndarray,
    gammas: np.ndarray,
    betas: np.ndarray,
    state: np.ndarray,
    adjoint: np.ndarray,
) -> np.ndarray:
    """As `standard_gradient`, for `constrained_state`."""
    depth = len(gammas)
    gradient = np.zeros(2 * depth)
    for layer in range(depth - 1, -1, -1):
        cos, sin = np.cos(betas[layer]), 1j * np.sin(betas[layer])
        by_beta = by_gamma = 0.0
        for k in range(len(pairs) - 1, -1, -1):
            a, b = pairs[k, 0], pairs[k, 1]
            p, q, r, s = state[a], state[b], adjoint[a], adjoint[b]
            by_beta += (np.conj(r) * q + np.conj(s) * p).imag
            state[a], state[b] = cos * p + sin * q, sin * p + cos * q
            adjoint[a], adjoint[b] = cos * r + sin * s, sin * r + cos * s
        phases = np.exp(1j * gammas[layer] * levels)
        for i in range(len(state)):
            by_gamma += levels[level_of[i]] * (np.conj(adjoint[i]) * state[i]).imag
            state[i] *= phases[level_of[i]]
            adjoint[i] *= phases[level_of[i]]
        gradient[layer], gradient[depth + layer] = 2 * by_gamma, 2 * by_beta
    return gradient


@compiled
def expectation(state: np.ndarray, observable: np.ndarray) -> float:
    """<state| diag(observable) |state>."""
    total = 0.0
    for i in range(len(state)):
        total += observable[i] * (state[i].real ** 2 + state[i].imag ** 2)
    return total


@compiled
def quantile_level(state: np.ndarray, level_of: np.ndarray, levels: int, share: float) -> int:
    """The lowest energy level at which the cumulative probability reaches `share`."""
    mass = np.zeros(levels)
    for i in range(len(state)):
        mass[level_of[i]] += state[i].real ** 2 + state[i].imag ** 2
    return min(int(np.searchsorted(np.cumsum(mass), share)), levels - 1)
