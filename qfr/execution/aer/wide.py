"""Sampling shallow circuits that are too wide to simulate exactly.

Aer runs them as matrix product states. Such a state is a line of tensors, and truncating them is
harmless only while few couplings cross any point of the line. So the qubits are put in a good
order, and each goes back to its place after a gate: Aer's own swaps would scramble the order.

One simulation for each noisy shot would take hours. So the gates' errors are drawn a few dozen
times, as Pauli gates, and each such *trajectory* gives its share of the shots.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit
from qiskit.circuit.library import SwapGate, UnitaryGate
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from qfr._util.limits import MAX_QUBITS, require_qubits, require_shots
from qfr.circuits.qaoa.light_cones import Layers, elementary
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.aer.channels import kraus_operators, model_channels, model_readout, noise_of
from qfr.execution.aer.native import MPS, STATEVECTOR, assemble, result_of
from qfr.execution.aer.shortcuts import Shortcut
from qfr.execution.backends import ideal_aer, is_fake
from qfr.execution.compile.compiler import Compiled
from qfr.execution.rounds import Request, measured

#: The widest ideal run that is simulated exactly. One more qubit would take 2 GiB.
MAX_IDEAL_QUBITS = 26
#: The widest noisy run on state vectors. It is lower, as each trajectory needs its own.
MAX_NOISY_QUBITS = 18
#: The bond dimension: the most singular values kept between two tensors. Doubling it takes about
#: 2.5 times as long. On a 3-regular graph of 40 vertices, halving it loses 5% of the signal.
BOND = 32
#: What a result's provenance calls the two approximations.
TRUNCATED = f"Aer held a matrix product state, truncated to bond dimension {BOND}"
TRAJECTORIES = "NumPy drew the gates' errors as Pauli gates, and each draw served many shots"
# Singular values of this total weight are dropped too, which saves 40% on a sparse graph. A gate
# that is this near to a product of one-qubit gates counts as one.
_NEGLIGIBLE = 1e-4
# Two-qubit gates and swaps in one simulation, and in all of a circuit's trajectories together. At
# full bond dimension each takes a millisecond or two.
_MAX_STEPS, _MAX_TOTAL_STEPS = 30_000, 120_000
# With this many, a mean over the draws is known to an eighth of one draw's spread.
_MAX_TRAJECTORIES = 64
# As matrices, since a simulator that copies a device knows only that device's gates by name.
_PAULIS = [UnitaryGate(Pauli(label)) for label in "IXYZ"]
_SWAP_GATE = UnitaryGate(SwapGate())
_SWAP = _SWAP_GATE.to_matrix()


class _Gate(NamedTuple):
    """A unitary, if any, and then each Pauli error's chance. The first wire is the lowest bit."""

    wires: tuple[Hashable, ...]
    matrix: np.ndarray | None
    errors: np.ndarray | None = None


def too_wide(request: Request) -> bool:
    """Whether ideal Aer should use a matrix product state.

    Truncation harms a deep circuit most. So only a shallow one, which has `Layers`, uses it while a
    state vector is still possible.
    """
    if not request.wide or len(request.qubits) <= MAX_IDEAL_QUBITS:
        return False
    return request.circuit.num_qubits > MAX_QUBITS or Layers.of(request.circuit) is not None


def ideal_counts(
    backend: Any, circuit: QuantumCircuit, qubits: Sequence[int], shots: int, seed: int
) -> dict[int, int]:
    """Sampled outcomes of `qubits`, from a matrix product state."""
    require_shots(shots)
    line = _Line(_gates_of(circuit), qubits, MPS)
    return simulator.outcomes(line.run(backend, line.circuit(), shots, seed, BOND), 0)


def reference_bits(
    circuit: QuantumCircuit, qubits: Sequence[int], shots: int, bond: int
) -> np.ndarray:
    """A row of bits for each shot, from qfr's own Aer. They serve checks, and never a value."""
    line = _Line(_gates_of(circuit), qubits, MPS)
    counts = line.run(ideal_aer(), line.circuit(), shots, 0, bond).get_counts()
    return np.repeat([[bit == "1" for bit in key[::-1]] for key in counts], [*counts.values()], 0)


def by_trajectories(backend: Any, request: Request) -> bool:
    """Whether `noisy_counts` runs a request. A user's own simulator runs narrow ones itself."""
    if isinstance(backend, AerSimulator):
        return request.wide and len(request.qubits) > MAX_NOISY_QUBITS
    return request.wide and is_fake(backend)


def noisy_counts(backend: Any, compiled: Compiled, shots: int, seed: int) -> dict[int, int]:
    """The counts of a fake device or of noisy Aer. Readout errors are drawn for every shot."""
    require_shots(shots)
    if isinstance(backend, AerSimulator):
        aer, model = backend, backend.options.noise_model or NoiseModel()
        channels = model_channels(compiled.circuit, model)
        up, down = model_readout(model, compiled.measured).T
    else:
        aer, noise = ideal_aer(), noise_of(backend)
        events = [event for event in compiled.timeline.events if event.name != "measure"]
        channels, _ = noise.channels(events, compiled.twirled)
        readouts = np.array([noise.readout(qubit, compiled.twirled) for qubit in compiled.measured])
        up, down = readouts[:, 3, 0], readouts[:, 0, 3]  # from |0><0| to |1><1|, and back
    gates, wire_of = _unrouted(channels)
    read = [wire_of.get(qubit, qubit) for qubit in compiled.measured]
    line = _Line(gates, read, MPS if len(read) > MAX_NOISY_QUBITS else STATEVECTOR)
    trajectories = min(_MAX_TOTAL_STEPS // max(line.steps, 1), _MAX_TRAJECTORIES, shots)
    rng = np.random.default_rng(seed)
    counts: Counter[int] = Counter()
    for share in map(len, np.array_split(range(shots), trajectories)):
        result = line.run(aer, line.circuit(rng), share, int(rng.integers(2**31)), BOND)
        # Each shot's bits are then misread: 0 as 1 with the chances `up`, and 1 as 0 with `down`.
        for outcome in Counter(simulator.outcomes(result, 0)).elements():
            chances = np.where([outcome >> bit & 1 for bit in range(len(read))], down, up)
            flipped = np.flatnonzero(rng.random(len(read)) < chances).tolist()
            counts[outcome ^ sum(1 << bit for bit in flipped)] += 1
    return dict(counts)


def noisy_shortcuts(circuit: QuantumCircuit, qubits: Sequence[int]) -> tuple[Shortcut, ...]:
    """The approximations that `noisy_counts` makes."""
    names = [TRAJECTORIES]
    if len(qubits) > MAX_NOISY_QUBITS:
        names.append(TRUNCATED)
    return tuple(Shortcut(name, circuit, None) for name in names)


class _Line:
    """Gates laid out for Aer on a line of qubits, with the places where errors can strike.

    Attributes:
        place: Each wire's place in the line. A spare qubit that was only swapped through has none.
        steps: The two-qubit gates and swaps of one simulation.
    """

    def __init__(self, gates: list[_Gate], read: Sequence[Hashable], method: str) -> None:
        pairs = [gate.wires for gate in gates if len(gate.wires) == 2 and gate.matrix is not None]
        wires = list(dict.fromkeys([*read, *(wire for pair in pairs for wire in pair)]))
        self.method = method
        self.place = {wire: at for at, wire in enumerate(wires)}
        self.steps = len(pairs)
        if self.method == MPS:
            self._arrange(pairs)
        else:
            require_qubits(len(wires), "measure fewer qubits")
        if self.steps > _MAX_STEPS:
            raise InputError(
                f"{len(wires)} qubits with {len(pairs):,} two-qubit gates are too entangled to "
                "simulate; lower qubits or depth. The circuit can still be estimated, or sent to a "
                "device"
            )
        self._read = [self.place[wire] for wire in read]
        self._gates = [(gate, self._instructions(gate)) for gate in gates]

    def circuit(self, rng: np.random.Generator | None = None) -> QuantumCircuit:
        """The measured circuit; with `rng`, one trajectory of it."""
        steps = []
        for gate, instructions in self._gates:
            steps += instructions
            if rng and gate.errors is not None:
                # Its two digits in base 4 are each wire's I, X, Y or Z.
                error = int(np.searchsorted(gate.errors.cumsum()[:-1], rng.random()))
                for wire, pauli in zip(gate.wires, (error % 4, error // 4), strict=False):
                    if pauli and wire in self.place:
                        steps.append((_PAULIS[pauli], [self.place[wire]]))
        return measured(assemble(steps, range(len(self.place))), self._read, inplace=True)

    def run(self, backend: Any, circuit: QuantumCircuit, shots: int, seed: int, bond: int) -> Any:
        """Aer's result for one of this line's circuits."""
        # Aer's `mps_lapack` is a little quicker, but crashes the process on some of these circuits.
        job = backend.run(
            circuit,
            shots=shots,
            seed_simulator=seed,
            method=self.method,
            device="CPU",
            noise_model=NoiseModel(),
            # Aer's estimate of the memory ignores the bond dimension, and -1 turns it off.
            max_memory_mb=-1,
            fusion_enable=self.method != MPS,
            matrix_product_state_max_bond_dimension=bond,
            matrix_product_state_truncation_threshold=_NEGLIGIBLE,
        )
        return result_of(job)

    def _arrange(self, pairs: list[tuple[Hashable, Hashable]]) -> None:
        """Put coupled wires near each other, and count the swaps there and back that are left."""
        from qfr.execution.aer.line_order import line_order  # loads Numba

        ends = np.array([[self.place[wire] for wire in pair] for pair in pairs], int).reshape(-1, 2)
        coupled = np.zeros((len(self.place),) * 2, bool)
        coupled[tuple(ends.T)] = True
        places = line_order(coupled | coupled.T)
        self.place = dict(zip(self.place, places.tolist(), strict=True))
        self.steps = int(np.sum(2 * np.abs(np.diff(places[ends])) - 1))

    def _instructions(self, gate: _Gate) -> list[tuple[UnitaryGate, list[int]]]:
        """A gate, between swaps that bring its lower qubit next to the other and back again."""
        if gate.matrix is None or gate.wires[0] not in self.place:
            return []
        sites, swaps = [self.place[wire] for wire in gate.wires], []
        if len(sites) == 2 and self.method == MPS:
            low, high = sorted(sites)
            swaps = [(_SWAP_GATE, [site, site + 1]) for site in range(low, high - 1)]
            sites[sites.index(low)] = high - 1
        return [*swaps, (UnitaryGate(gate.matrix, check_input=False), sites), *swaps[::-1]]


def _gates_of(circuit: QuantumCircuit) -> list[_Gate]:
    """A logical circuit as one-qubit gates and ZZ rotations, with no errors."""
    gates = []
    for qubits, action in elementary(circuit, range(circuit.num_qubits)):
        if len(qubits) == 2:  # the action is then an angle
            action = np.diag(np.exp(-1j * action * np.array([1, -1, -1, 1])))
        gates.append(_Gate(tuple(qubits), action))
    return gates


def _unitary_and_errors(channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unitary nearest to a channel, and the Pauli errors that twirling makes of the rest."""
    operators = np.array(kraus_operators(channel))
    unitary = scipy.linalg.polar(operators[0])[0]
    paulis = [gate.to_matrix() for gate in _PAULIS]
    if len(unitary) == 4:
        paulis = [np.kron(high, low) for high, low in product(paulis, paulis)]
    overlaps = np.einsum("pij,kji->pk", paulis, operators @ unitary.conj().T) / len(unitary)
    return unitary, np.sum(np.abs(overlaps) ** 2, axis=1)


def _unrouted(channels: list) -> tuple[list[_Gate], dict[Hashable, Hashable]]:
    """The channels as gates on wires, with routing undone, and the wire that ends on each qubit.

    A swap only exchanges which wires two qubits hold, and needs no gate.
    The errors of the swaps stay, and only the circuit's own couplings are left to entangle.
    """
    names: dict[Hashable, Hashable] = {}
    unrouted = []
    for physical, channel in channels:
        matrix, errors = _unitary_and_errors(channel)
        wires = tuple(names.setdefault(qubit, qubit) for qubit in physical)
        if len(wires) == 1:
            unrouted.append(_Gate(wires, matrix, errors))
            continue
        # A gate is taken to include a swap if undoing one brings it nearer to a product.
        if _nearest_product(_SWAP @ matrix)[0] > _nearest_product(matrix)[0]:
            matrix, errors = _SWAP @ matrix, errors.reshape(4, 4).T.ravel()
            names.update(zip(physical, wires[::-1], strict=True))
        weight, low, high = _nearest_product(matrix)
        if weight < 1 - _NEGLIGIBLE:
            unrouted.append(_Gate(wires, matrix, errors))
        else:
            unrouted += [_Gate(wires[:1], low), _Gate(wires[1:], high), _Gate(wires, None, errors)]
    return unrouted, names


def _nearest_product(matrix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The nearest product of one-qubit gates: its fidelity, its low factor and its high factor."""
    highs, values, lows = np.linalg.svd(matrix.reshape([2] * 4).swapaxes(1, 2).reshape(4, 4))
    low, high = (scipy.linalg.polar(part.reshape(2, 2))[0] for part in (lows[0], highs[:, 0]))
    return float(values[0] ** 2 / 4), low, high
