"""The recognizer's numerical stages, on circuits or, for its classical twin, in NumPy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from operator import call
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from qfr.checks import Checks
from qfr.circuits import Hamiltonian
from qfr.execution.calls import off_the_device
from qfr.execution.runner import Runner
from qfr.faces.pictures.amplitudes import unit_rows
from qfr.linalg.determinants import logdet_each
from qfr.linalg.encoding import encode_each
from qfr.linalg.inverter import Inverter
from qfr.linalg.options import Options
from qfr.linalg.qica import unmix
from qfr.linalg.qpca import QPCA
from qfr.linalg.systems import invert
from qfr.linalg.traces import sum_each
from qfr.result import Result

FACE_TOL = 1e-4


class StageOutput(NamedTuple):
    """A stage's output, its standard error, and the tolerance that it was held to."""

    value: np.ndarray
    stderr: np.ndarray
    tolerance: float = 0.0


class ClassicalEngine:
    """Each stage in NumPy."""

    classical = True
    #: No option applies, nothing is sampled, and nothing is checked.
    chosen, shots, check = None, None, False

    def __init__(self, seed: int = 0) -> None:
        self.checks = Checks()
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def ideal(self) -> "ClassicalEngine":
        """A new engine, as `QuantumEngine.ideal` gives."""
        return ClassicalEngine()

    def together(self, stages: Sequence[Callable]) -> list:
        """The outputs of stages that do not depend on each other."""
        return [stage() for stage in stages]

    def encode(self, amplitudes: np.ndarray) -> np.ndarray:
        return amplitudes

    def principal(
        self, rows: np.ndarray, count: int, center: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The leading variances and components."""
        if center:
            data = (rows - rows.mean(axis=0)) / np.sqrt(len(rows) - 1)
        else:
            data = rows / np.sqrt(len(rows))
        wide = len(data) < data.shape[1]
        gram = data @ data.T if wide else data.T @ data
        values, vectors = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
        components = (unit_rows(vectors.T @ data) if wide else vectors.T)[::-1]
        signs = np.sign(components[np.arange(count), np.abs(components).argmax(axis=1)])
        return np.maximum(values[::-1], 0), components * signs[:, None]

    def unmixing(self, mixing: np.ndarray) -> np.ndarray:
        return np.linalg.inv(mixing)

    def inverse(self, matrix: np.ndarray) -> StageOutput:
        return _exact(np.linalg.inv(matrix))

    def logdets(self, matrices: np.ndarray) -> StageOutput:
        return _exact(np.linalg.slogdet(matrices)[1])


class QuantumEngine:
    """Each stage on circuits. Every stage's Result is added to `checks`."""

    classical = False

    def __init__(
        self, backend: object, shots: int | None, seed: int, options: Options, check: bool
    ) -> None:
        self.runner = runner = Runner(backend, shots, seed)
        #: The user's own `shots`. Under noise the runner has a default in their place.
        self.asked_shots, self.shots = shots, runner.shots
        self.check = check
        self.checks = Checks()
        self._backend = backend
        self.seed = runner.seed
        #: What the user asked for, and the `tol` among it.
        self.chosen, self.asked = options, options.tol
        self.tol = options.tol or max(FACE_TOL, options.tol_for(runner))
        self.options = replace(options, tol=self.tol, oracle=options.oracle or "dense")

    def ideal(self) -> "QuantumEngine":
        """A new engine with the same options, which reads ideal Aer's amplitudes."""
        # What it finds is built into a device's circuits, which no run's seed may change.
        return QuantumEngine(None, None, 0, self.chosen, self.check)

    @contextmanager
    def on_ideal_aer(self) -> Iterator["QuantumEngine"]:
        """Such an engine, whose checks join this one's, and whose circuits no device is billed."""
        with nullcontext() if self.runner.ideal else off_the_device():
            yield (ideal := self.ideal())
        self.checks += ideal.checks

    def together(self, stages: Sequence[Callable]) -> list:
        return self.runner.each(call, stages)

    def encode(self, amplitudes: np.ndarray) -> np.ndarray:
        # Faces differ in small details, so their encodings are never truncated.
        tol = 0.0 if self.runner.ideal else self.tol
        return self._keep(encode_each(self.runner.fork(), amplitudes, self.check, tol)).value

    def principal(
        self, rows: np.ndarray, count: int, center: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        pca = QPCA(
            count,
            center=center,
            tol=self.chosen.tol,
            clock_bits=self.chosen.clock_bits,
            backend=self._backend,
            shots=self.runner.shots,
            seed=self.runner.seed,
            check=self.check,
        ).fit(rows)
        self.checks += pca.checks_
        return pca.explained_variance_, pca.components_

    def unmixing(self, mixing: np.ndarray) -> np.ndarray:
        identity = np.eye(len(mixing))
        return self._keep(
            unmix(self.runner.fork(), mixing, identity, self.options, self.check)
        ).value

    def inverse(self, matrix: np.ndarray) -> StageOutput:
        inverter = Inverter(self.runner.fork(), Hamiltonian(matrix, "a face matrix"), self.options)
        return self._keep(invert(inverter, self.check))

    def logdets(self, matrices: np.ndarray) -> StageOutput:
        hamiltonians = [Hamiltonian(matrix, "a face matrix") for matrix in matrices]
        runner = self.runner.fork()
        options = self.options if runner.ideal else self.chosen
        return self._keep(logdet_each(runner, hamiltonians, options, "product", self.check))

    def traces(self, diagonals: np.ndarray) -> StageOutput:
        return self._keep(sum_each(self.runner.fork(), diagonals, self.tol, self.check))

    def _keep(self, result: Result) -> StageOutput:
        self.checks.append(result)
        stderr = np.zeros_like(result.value) if result.stderr is None else result.stderr
        return StageOutput(result.value, stderr, result.tolerance)


Engine = ClassicalEngine | QuantumEngine


def _exact(value: np.ndarray) -> StageOutput:
    return StageOutput(value, np.zeros_like(value))
