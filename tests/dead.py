"""Dead backends: circuits are built and sent as usual, and garbage comes back.

`dead_backend` replaces counts, `no_gates` also covers amplitudes and shortcuts, and `heavy_noise`
is a backend to pass.
"""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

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


@contextmanager
def no_gates():
    """Every AerSimulator drops every gate. It still loads, measures and returns states."""
    run = AerSimulator.run

    def stripped(circuit):
        empty = circuit.copy_empty_like()
        for item in circuit.data:
            if item.name.startswith(("save_", "set_", "initialize", "measure")):
                empty._append(item)
        return empty

    def run_stripped(self, circuit, parameter_binds=None, **options):
        copies = len(next(iter(parameter_binds[0].values()))) if parameter_binds else 1
        return run(self, [stripped(circuit)] * copies, **options)

    with patch.object(AerSimulator, "run", run_stripped):
        yield


def heavy_noise():
    """A simulator on which each gate leaves its qubits fully mixed 97 times in 100."""
    model = NoiseModel(["cx", "u"])
    for gate, width in [("u", 1), ("cx", 2)]:
        model.add_all_qubit_quantum_error(depolarizing_error(0.97, width), gate)
    return AerSimulator(noise_model=model)
