"""Reading the flags of a "reduced" gallery with circuits that a present-day device can run.

A circuit loads a probe's state v and applies one person's gates. Its counts give r <v|Y^-1|v>, for
the person's Y = sum_i s_i^2 |u_i><u_i| + r I, which is called the probability of their flag.

Noise leaves only a share of a circuit's signal, its contrast. Every circuit has the same gates on
the same line of qubits, and only its angles differ. All therefore have the same contrast, which a
few calibration circuits measure.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.progress import Progress, tracked
from qfr.circuits import LineFit, fit_line
from qfr.circuits.gates.blocks import RotationTable
from qfr.execution.runner import Runner

#: How many of each probe's nearest people are measured again, with all the shots.
FINALISTS = 3
#: Their shots by default. A probe among 40 people then takes 3.3 s on a Heron.
FINALIST_SHOTS = 2048
# A first round of jobs only has to find them, so it takes this share of the shots, down to a floor.
# Among 40 people that saves six shots in seven, and on simulated counts it names the same people.
_SCREENING_SHARE, _MIN_SCREENING_SHOTS = 1 / 16, 128
# A round has one calibration circuit for this many others, and at least two.
# They are spread out, so that each of IBM's jobs has its own.
_CALIBRATION_SPACING = 24
# Below this the counts are noise, and dividing by the contrast would only magnify them.
MIN_CONTRAST = 0.2
# States are rounded to this before gates are fitted to them. A fit magnifies differences in the
# last bits, and a resumed run must build the same circuits.
_DECIMALS = 5


class PersonCircuit(NamedTuple):
    """The gates that test a probe for one person.

    Attributes:
        circuit: From `person_circuit`.
        leading: The person's first eigenvector u_1, which calibration circuits use as their probe.
        weights: The f_i = s_i^2 / (s_i^2 + r).
    """

    circuit: QuantumCircuit
    leading: np.ndarray
    weights: np.ndarray


def probe_circuit(state: np.ndarray) -> QuantumCircuit:
    """|0> -> `state`, on a register `system`. Cost: 18 CX on 5 qubits, and 11 on 4."""
    return _fitted(tuple(state.round(_DECIMALS))).circuit()


@lru_cache(maxsize=4096)
def _fitted(state: tuple[float, ...]) -> LineFit:
    """Cached, as a run on IBM's service builds each probe twice, first for its estimate."""
    # A real state has two parameters for each CX, and whole layers need a few CX to spare.
    return fit_line(state, 0, max_cx=len(state) // 2 + 3, reorder=False)


def person_circuit(values: np.ndarray, vectors: np.ndarray, ridge: float) -> PersonCircuit:
    """r Y^-1 = I - sum_i f_i |u_i><u_i| for two u_i, as `eigenbasis_filter` on a line of qubits.

    The fitted isometry turns u_1 and u_2 into |0> and |1>. The table of rotations looks only at the
    first qubit, and the others are read with the flag, which saves 2^n CX. So all of them are 0 and
    the flag is down with probability sum_i f_i <u_i|v>^2.

    Registers: `system` (n), `flag`. Cost: 2^n CX.
    """
    weights = values / (values + ridge)
    # Each column is scaled so that the fit serves the eigenvectors in proportion to their weights.
    columns = np.linalg.qr(vectors.T.round(_DECIMALS))[0] * np.sqrt(weights).round(_DECIMALS)
    line = fit_line(columns, 0, max_cx=len(columns) - 2)
    circuit = line.circuit().inverse()
    circuit.add_register(flag := QuantumRegister(1, "flag"))
    table = RotationTable(2 * np.arccos(np.sqrt(weights)))
    circuit.compose(table.definition, [flag[0], circuit.qubits[0]], inplace=True)
    return PersonCircuit(circuit, vectors[0], weights)


def flag_circuit(probe: QuantumCircuit, person: PersonCircuit) -> QuantumCircuit:
    """`probe_circuit`, then `person_circuit`. A barrier keeps a compiler from merging the two.

    Registers: `system` (n), `flag`. Cost: 50 CX for n = 5, and 27 for n = 4.
    """
    circuit = person.circuit.copy_empty_like(name="face_flag")
    circuit.compose(probe, inplace=True)
    circuit.barrier(probe.qubits)
    circuit.compose(person.circuit, inplace=True)
    return circuit


def read_flags(
    runner: Runner, states: np.ndarray, people: Sequence[PersonCircuit], progress: Progress
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """r <v|Y^-1|v> for each of `states` and each person, its standard errors, and the contrasts.

    With many shots and many people, a first round with few shots finds each probe's finalists.
    """
    probes = [probe_circuit(state) for state in states]
    flags, stderr = np.zeros((2, len(probes), len(people)))
    shots_by_round = [runner.shots]
    if runner.shots and runner.shots > _MIN_SCREENING_SHOTS and len(people) > FINALISTS:
        screening_shots = max(math.ceil(_SCREENING_SHARE * runner.shots), _MIN_SCREENING_SHOTS)
        shots_by_round = [screening_shots, runner.shots]
    pairs, contrasts = list(np.ndindex(flags.shape)), []
    for shots in tracked(shots_by_round, "identifying", progress):
        tests = [(probes[probe], people[person]) for probe, person in pairs]
        # A finalist's first reading is overwritten, as luck helped to select it.
        cells = tuple(np.transpose(pairs))
        flags[cells], stderr[cells], contrast = _read_round(runner, tests, shots)
        contrasts.append(contrast)
        nearest = np.argsort(flags, axis=1, kind="stable")[:, :FINALISTS]
        pairs = [(probe, person) for probe, row in enumerate(nearest) for person in row]
    return flags, stderr, contrasts


def _read_round(
    runner: Runner, tests: list[tuple[QuantumCircuit, PersonCircuit]], shots: int | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """The flags' probabilities, their standard errors, and the contrast they were corrected for.

    Noise leaves the share `contrast` of a circuit's signal, and makes the rest a random state.
    Calibration circuits measure it: each tests a person on their own u_1, for which the answer is
    known to be f_1.
    """
    calibrations = 0 if runner.ideal else max(len(tests) // _CALIBRATION_SPACING, 2)
    positions = np.linspace(0, len(tests) - 1, calibrations).astype(int)
    sent = list(tests)
    for position in positions[::-1]:
        _, person = tests[position]
        sent.insert(position, (probe_circuit(person.leading), person))
    is_calibration = np.isin(range(len(sent)), positions + np.arange(calibrations))

    def explained(test: tuple[QuantumCircuit, PersonCircuit]) -> float:
        """An estimate of sum_i f_i <u_i|v>^2: how often every qubit after the first reads 0."""
        circuit = flag_circuit(*test)
        qubits = range(1, circuit.num_qubits)
        if shots is None:
            return float(runner.distribution(circuit, qubits, {})[0])
        counts = runner.counts(circuit, qubits, shots)
        return counts.get(0, 0) / sum(counts.values())

    seen = np.array(runner.each(explained, sent))
    variances = np.zeros(len(seen))
    if shots:
        # One shot is added each way, so that a count of none or all still has an error.
        variances = (seen + 1 / shots) * (1 - seen + 1 / shots) / shots
    # What a random state gives, as it has an equal part along each eigenvector.
    by_chance = np.array([person.weights.sum() / len(person.leading) for _, person in sent])
    signal = seen - by_chance
    contrast, contrast_variance = 1.0, 0.0
    if calibrations:
        noiseless = np.array([person.weights[0] for _, person in sent])
        noiseless_signal = np.sum((noiseless - by_chance)[is_calibration])
        contrast = signal[is_calibration].sum() / noiseless_signal
        contrast_variance = variances[is_calibration].sum() / noiseless_signal**2
    signal /= max(contrast, MIN_CONTRAST)
    stderr = np.sqrt(variances + signal**2 * contrast_variance) / max(contrast, MIN_CONTRAST)
    flags = 1 - by_chance - signal
    return flags[~is_calibration], stderr[~is_calibration], float(contrast)
