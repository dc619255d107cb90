"""`Runner`, through which every algorithm runs its circuits, whatever the backend.

Ideal Aer is read directly. Any other backend is sent requests for counts, in rounds (`rounds.py`).
During an estimate or a run on IBM's service, the driver that `calls.py` has set answers them.
Otherwise they are compiled and run at once.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.validation import as_count, as_seed
from qfr.circuits.arithmetic import Template
from qfr.circuits.fault_tolerant import cost_of
from qfr.circuits.synthesis import count_gates
from qfr.errors import InputError
from qfr.execution.aer import sampling, simulator, wide
from qfr.execution.aer.local import run_batch
from qfr.execution.aer.native import is_unitary
from qfr.execution.aer.shortcuts import Shortcut, taken
from qfr.execution.backends import ideal_aer, is_fake
from qfr.execution.calls import DRIVER
from qfr.execution.compile.batches import pack
from qfr.execution.compile.compiler import Compiler
from qfr.execution.cost.dry_run import DryRun, stand_in_counts
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device, as_device, is_noisy
from qfr.execution.evidence.counts import objection_to
from qfr.execution.extrapolation import NOISE_SCALES, amplified, extrapolate
from qfr.execution.mitigation import read_samples
from qfr.execution.rounds import Executor, Request, Sample, ask, together
from qfr.execution.runs import CircuitRun, Circuits
from qfr.result import Provenance, Resources, Result

#: Aer's sampler takes some minutes for this many.
MAX_SHOTS = 10**8
# On an ideal simulator an arithmetic circuit has one possible outcome. A few shots show that.
_IDEAL_ARITHMETIC_SHOTS = 4
# This bounds the memory that one batch of arithmetic circuits takes in Aer.
_PARAMETERS_PER_JOB = 2**19
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class DeviceDefaults:
    """The defaults on a noisy backend, where only small circuits survive. See docs/noise.md."""

    shots: int = 4096
    #: The shots of an adder or multiplier, whose right outcome only has to be the commonest.
    arithmetic_shots: int = 128

    #: For solving, eigenpairs and encoding. A finer clock would only add gates, and so noise.
    tol: float = 0.1
    trace_tol: float = 0.01
    #: This keeps an eigenvalue product to four-bit mantissas for a 2x2 matrix.
    product_tol: float = 0.4
    divergence_tol: float = 0.5

    qaoa_depth: int = 2
    #: A problem is solved in parts of this many variables, unless it meets the next two limits.
    qaoa_qubits: int = 8
    #: The share of the device that it may fill, which leaves the router room to avoid bad qubits.
    qaoa_filling: float = 0.9
    #: The two-qubit gates near each coupled pair whose noise a signal survives on IBM's Herons.
    qaoa_local_gates: int = 130
    #: The constrained mixer's multi-controlled gates would drown in noise.
    qaoa_mixer: str = "standard"
    adiabatic_steps: int = 3


ON_DEVICE = DeviceDefaults()


class Readout:
    """Whether a backend is ideal, and its shots. With no shots, exact values are read.

    An algorithm's defaults depend on nothing else, so a plan can be made without a `Runner`.
    """

    def __init__(self, backend: Any = None, shots: int | None = None) -> None:
        self.ideal = not is_noisy(backend)
        if shots is None and not self.ideal:
            shots = ON_DEVICE.shots
        self.shots: int | None = None
        self.arithmetic_shots: int | None = None
        if shots is not None:
            self.shots = as_count(shots, "shots", 1, MAX_SHOTS)
            enough = _IDEAL_ARITHMETIC_SHOTS if self.ideal else ON_DEVICE.arithmetic_shots
            self.arithmetic_shots = min(self.shots, enough)


class Runner(Readout):
    """Runs logical circuits on a backend, and keeps the record that a Result is made from.

    Qubits are named by their index in the logical circuit. In an outcome or an array index, the
    first qubit listed is the lowest bit.
    """

    def __init__(self, backend: Any = None, shots: int | None = None, seed: int | None = None):
        device, driver = as_device(backend), DRIVER.get()
        super().__init__(device, shots)
        self._dry_run = driver if isinstance(driver, DryRun) else None
        # What answers a round of requests. Ideal Aer has no rounds.
        self._execute: Executor | None = None
        if driver and not self.ideal:
            if self._dry_run:
                self._dry_run.use(device)
            driver.device.require_same(device)
            device, self._execute = driver.device, driver
        elif device.remote:
            raise InputError("only qfr's public functions and estimators can run on IBM's service")
        elif not self.ideal:
            self._execute = partial(_run_at_once, device, device.compiler())
        self._device, self._backend, self.zne = device, device.qiskit, device.zne
        #: The qubits of a device or of its fake; None for a simulator, which has no set number.
        self.device_qubits: int | None = None
        if device.remote or is_fake(device.qiskit):
            self.device_qubits = device.qiskit.num_qubits
        self.seed = as_seed(seed)
        self.rng = np.random.default_rng(self.seed)
        self.runs: list[CircuitRun] = []

    def each(self, step: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """`step` for each item. The steps must be independent: on a device they share jobs."""
        if self._execute is None:
            return [step(item) for item in items]
        return together(self._execute, [partial(step, item) for item in items])

    def fork(self, earlier: Iterable[Any] = ()) -> "Runner":
        """A runner for another stage, whose record starts with the runs of `earlier` Results."""
        forked = copy.copy(self)
        forked.runs = [run for result in earlier for run in result.circuits.runs]
        return forked

    def reads_amplitudes(self, circuit: QuantumCircuit) -> bool:
        """Whether `amplitudes` can be used. If not, a state takes tomography."""
        return self.shots is None and is_unitary(circuit)

    def amplitudes(
        self, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
    ) -> np.ndarray:
        """The amplitudes over `keep` where every other qubit has its `given` value."""
        state = simulator.amplitudes(self._backend, circuit, keep, given)
        self._record(CircuitRun(circuit, state, shortcuts=taken(circuit, keep, given)))
        return state

    def distribution(
        self, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
    ) -> np.ndarray:
        """The probability, or observed frequency, of each value of `keep` together with `given`."""
        if self.shots is None:
            exact = np.maximum(simulator.probabilities(self._backend, circuit, keep, given), 0)
            self._record(CircuitRun(circuit, exact, shortcuts=taken(circuit, keep, given)))
            return exact
        qubits = [*keep, *given]
        size = 2 ** len(keep)
        # The `given` qubits are the high bits, so the outcomes that match them are consecutive.
        start = sum(bit << place for place, bit in enumerate(given.values(), len(keep)))
        request = Request(circuit, qubits, self.shots, self.next_seed(), histogram=True)
        if self.zne:
            return self._extrapolated(request, start, size)
        (sample,) = self._sample([request])
        return _slice_of(sample.frequencies, start, size)

    def counts(self, circuit: QuantumCircuit, qubits: Sequence[int], shots: int) -> dict[int, int]:
        """Sampled outcomes of `qubits`, with no mitigation."""
        if self.zne:
            raise InputError("zne cannot be used here: it corrects histograms, not single samples")
        return self._sample([Request(circuit, qubits, shots, self.next_seed())])[0].counts

    def integers(self, template: Template, operands: np.ndarray) -> list[int]:
        """The likeliest outcome of an arithmetic circuit, for each row of operands."""
        qubits, shots = template.output_qubits, self.arithmetic_shots
        if self.ideal:
            outcomes = self._ideal_arithmetic_counts(template, operands)
        else:
            assert shots is not None
            requests = [
                Request(template.bind(row), qubits, shots, self.next_seed(), arithmetic=True)
                for row in operands
            ]
            outcomes = [sample.counts for sample in self._sample(requests)]
        # Of outcomes that tie, the smallest is taken.
        return [max(sorted(counts), key=counts.__getitem__) for counts in outcomes]

    def result(
        self,
        name: str,
        value: Any,
        *,
        tolerance: float,
        classical_steps: Iterable[str],
        stderr: Any = None,
        oracle: str | None = None,
        success_probability: float | None = None,
        **details: Any,
    ) -> Result:
        """An unchecked Result for a value decoded from everything that this runner has run."""
        runs = tuple(self.runs)
        circuits = Circuits(runs)
        shots = sum(run.all_shots for run in runs) or None
        steps = list(classical_steps)
        if any(run.mitigated for run in runs):
            steps.append("correct readout errors with mthree")
        if any(run.amplified for run in runs):
            steps.append("extrapolate to zero noise")
        stderr_factor = max((run.stderr_factor for run in runs), default=1.0)
        ideal_backend = self._backend if self.ideal else None
        # A dry run's counts are stand-ins, which show nothing of a backend.
        real_runs = () if self._dry_run else runs
        return Result(
            name=name,
            value=value,
            tolerance=float(tolerance),
            stderr=_scaled(stderr, stderr_factor) if self.shots else None,
            raw=tuple(run.raw for run in runs),
            circuits=circuits,
            provenance=Provenance(
                backend=self._device.name,
                readout="counts" if self.shots or shots else "amplitudes",
                oracle=oracle,
                seed=self.seed,
                classical_steps=tuple(dict.fromkeys(steps)),
                shortcuts=tuple(dict.fromkeys(one.name for run in runs for one in run.shortcuts)),
            ),
            resources=Resources(
                qubits=max((run.num_qubits for run in runs), default=0),
                runs=len(runs),
                shots=shots,
                success_probability=success_probability,
                gate_counts=partial(count_gates, circuits),
                fault_tolerant=partial(cost_of, circuits),
            ),
            details=details,
            evidence=partial(objection_to, real_runs, ideal_backend),
        )

    def next_seed(self) -> int:
        """A seed for one job, from a wide range: Aer's nearby seeds replay each other's shots."""
        return int(self.rng.integers(2**31))

    def _sample(self, requests: list[Request]) -> list[Sample]:
        """Run the requests, and record them."""
        if self._execute:
            samples = ask(self._execute, requests)
        else:
            samples = [Sample.unmitigated(self._ideal_counts(request)) for request in requests]
        for request, sample in zip(requests, samples, strict=True):
            self._record(self._circuit_run(request, sample))
        return samples

    def _ideal_counts(self, request: Request) -> dict[int, int]:
        if self._dry_run and request.wide:
            return stand_in_counts(request)
        simulate = wide.ideal_counts if wide.too_wide(request) else sampling.counts
        return simulate(self._backend, request.circuit, request.qubits, request.shots, request.seed)

    def _ideal_arithmetic_counts(self, template: Template, operands: np.ndarray) -> list[dict]:
        """Run and record each row of operands. Aer binds them itself, for many rows in one job."""
        qubits, shots, outcomes = template.output_qubits, self.arithmetic_shots, []
        rows_per_job = max(1, _PARAMETERS_PER_JOB // template.circuit.num_parameters)
        for start in range(0, len(operands), rows_per_job):
            rows = operands[start : start + rows_per_job]
            # Where exact values are read, one shot gives the only possible outcome.
            outcomes += simulator.arithmetic_counts(
                self._backend, template, rows, shots or 1, self.next_seed()
            )
        runs, measured = [], qubits if shots else None
        for row, counts in zip(operands, outcomes, strict=True):
            raw, bind = _bitstrings(counts, len(qubits)), partial(template.bind, row)
            runs.append(CircuitRun(template.circuit, raw, shots, measured, bind, arithmetic=True))
        self._record(*runs)
        return outcomes

    def _extrapolated(self, request: Request, start: int, size: int) -> np.ndarray:
        """A slice of the request's histogram at zero noise. All noise scales make one record."""
        assert self._execute is not None
        width, samples = len(request.qubits), ask(self._execute, amplified(request))
        all_frequencies, all_variances = extrapolate(samples, width)
        frequencies = _slice_of(all_frequencies, start, size)
        # Extrapolation can overshoot, but probabilities cannot add up to more than one.
        frequencies /= max(frequencies.sum(), 1)
        run = self._circuit_run(request, samples[0])
        for scale, sample in zip(NOISE_SCALES[1:], samples[1:], strict=True):
            run.amplified[scale] = _bitstrings(sample.counts, width)
        # Routines work out their standard errors as for a plain histogram, so `result` scales them.
        variance = _slice_of(all_variances, start, size).sum()
        plain_variance = max(frequencies @ (1 - frequencies), 1 / request.shots) / request.shots
        run.stderr_factor = max(float(np.sqrt(variance / plain_variance)), 1.0)
        self._record(run)
        return frequencies

    def _circuit_run(self, request: Request, sample: Sample) -> CircuitRun:
        return CircuitRun(
            request.circuit,
            _bitstrings(sample.counts, len(request.qubits)),
            # Twirling rounds the shots up.
            sum(sample.counts.values()),
            request.qubits,
            mitigated=request.histogram and self._device.mitigated,
            arithmetic=request.arithmetic,
            compiled=sample.compiled,
            shortcuts=self._shortcuts(request),
        )

    def _shortcuts(self, request: Request) -> tuple[Shortcut, ...]:
        """What stood in for Aer's own, exact simulation of a request."""
        if self.ideal and wide.too_wide(request):
            return (Shortcut(wide.TRUNCATED, request.circuit, None),)
        if self.ideal:
            return sampling.shortcuts(self._backend, request.circuit, request.qubits, request.shots)
        simulated = not (self._device.job_service or self._device.sampler)
        if simulated and wide.by_trajectories(self._backend, request):
            return wide.noisy_shortcuts(request.circuit, request.qubits)
        return ()

    def _record(self, *runs: CircuitRun) -> None:
        """Add runs that share one source circuit to the record, and to a dry run's estimate."""
        self.runs += runs
        if runs and self.ideal and self._dry_run:
            self._dry_run.add_ideal(runs[0], len(runs))


def ideal_amplitudes(
    circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> np.ndarray:
    """`Runner.amplitudes` as classical work: on ideal Aer whatever the backend, and unrecorded."""
    return simulator.amplitudes(ideal_aer(), circuit, keep, given)


def ideal_probabilities(circuit: QuantumCircuit) -> np.ndarray:
    """Every outcome's probability as classical work, such as training angles for a device."""
    return simulator.probabilities(ideal_aer(), circuit, range(circuit.num_qubits))


def register(circuit: QuantumCircuit, name: str) -> list[int]:
    """The indices of a named register's qubits; none if the circuit has no such register."""
    return [circuit.find_bit(q).index for reg in circuit.qregs if reg.name == name for q in reg]


def _run_at_once(device: Device, compiler: Compiler, requests: list[Request]) -> list[Sample]:
    """A round's samples from a backend with no ledger: noisy Aer, a fake, or another provider."""
    by_index: dict[int, Sample] = {}
    for batch in pack(compiler, requests, require_signal=not device.force):
        device.charge(Estimate.of(device.name, batch.costs, jobs=1, rounds=1))
        samples = read_samples(
            run_batch(device, batch),
            [compiled.measured for compiled in batch.circuits],
            [request.histogram for request in batch.requests],
            [compiled.circuit for compiled in batch.circuits],
        )
        by_index |= zip(batch.indices, samples, strict=True)
    return [by_index[index] for index in range(len(requests))]


def _bitstrings(counts: dict[int, int], width: int) -> dict[str, int]:
    return {f"{outcome:0{width}b}": counts[outcome] for outcome in sorted(counts)}


def _slice_of(values: dict[int, float], start: int, size: int) -> np.ndarray:
    """The values of `size` outcomes from `start` on, with 0 for those that never came up."""
    part = np.zeros(size)
    for outcome, value in values.items():
        if start <= outcome < start + size:
            part[outcome - start] = value
    return part


def _scaled(stderr: Any, factor: float) -> Any:
    """A standard error, or each of a tuple of them, times `factor`."""
    if stderr is None or factor == 1:
        return stderr
    if type(stderr) is tuple:
        return tuple(part * factor for part in stderr)
    return stderr * factor
