"""The recognizer's numerical stages, on circuits or, for its classical twin, in NumPy.

An engine lasts for one call of the recognizer. It has that call's `seed` and `progress`, and
collects its `checks`. The two engines have the same methods, which `QuantumEngine` describes. Where
only circuits need a step, the caller asks `engine.classical`.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from operator import call
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import svd_flip

from qfr._util.progress import Progress, silent
from qfr.checks import Checks
from qfr.circuits import Hamiltonian
from qfr.execution.calls import is_dry_run, off_the_device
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

# The finest default `tol` of a stage. The error of a face matrix's inverse grows about 70 times in
# its divergence (see `qfr.linalg.divergences.error_bound`), which this keeps under 1%.
_STAGE_TOL = 1e-4
_ON_IDEAL_AER = "Enrolment runs on ideal Aer, and only identification on the noisy backend."


class StageOutput(NamedTuple):
    """A stage's output, its standard error, and the tolerance that it was held to."""

    value: np.ndarray
    stderr: np.ndarray
    tolerance: float = 0.0


class ClassicalEngine:
    """Each stage in NumPy. No option applies, no circuit is sampled, and nothing is checked."""

    classical: Literal[True] = True
    user_options, shots, check = None, None, False

    def __init__(self, seed: int = 0, progress: Progress = silent) -> None:
        self.progress, self.checks = progress, Checks()
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def on_ideal_aer(self) -> "ClassicalEngine":
        return ClassicalEngine(progress=self.progress)

    def for_enrolment(self, descriptor: str) -> AbstractContextManager["ClassicalEngine"]:
        return nullcontext(self)

    def run_together(self, stages: Sequence[Callable]) -> list:
        return [stage() for stage in stages]

    def encode(self, amplitudes: np.ndarray) -> np.ndarray:
        return amplitudes

    def pca(self, rows: np.ndarray, count: int, center: bool) -> tuple[np.ndarray, np.ndarray]:
        if center:
            data = (rows - rows.mean(axis=0)) / np.sqrt(len(rows) - 1)
        else:
            data = rows / np.sqrt(len(rows))
        # Of the two Gram matrices, which have the same eigenvalues, the smaller is diagonalised.
        wide = len(data) < data.shape[1]
        gram = data @ data.T if wide else data.T @ data
        values, vectors = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
        components = unit_rows(vectors.T @ data) if wide else vectors.T
        _, components = svd_flip(None, components[::-1], u_based_decision=False)
        return np.maximum(values[::-1], 0), components

    def unmixing(self, mixing: np.ndarray) -> np.ndarray:
        return np.linalg.inv(mixing)

    def inverse(self, matrix: np.ndarray) -> StageOutput:
        return StageOutput(np.linalg.inv(matrix), np.zeros(matrix.shape))

    def logdets(self, matrices: np.ndarray) -> StageOutput:
        return StageOutput(np.linalg.slogdet(matrices)[1], np.zeros(len(matrices)))


class QuantumEngine:
    """Each stage on circuits. Every stage's Result is added to `checks`.

    Attributes:
        user_options: The user's own `tol` and `clock_bits`, each None if it was left open.
        user_shots: The user's own `shots`, or None. Under noise, `shots` then holds a default.
    """

    classical: Literal[False] = False

    def __init__(
        self,
        backend: object,
        shots: int | None,
        seed: int,
        user_options: Options,
        check: bool,
        progress: Progress,
    ) -> None:
        self.runner = Runner(backend, shots, seed)
        self.seed, self.shots = self.runner.seed, self.runner.shots
        self.user_options, self.user_shots = user_options, shots
        self.check, self.checks = check, Checks()
        self.progress, self._backend = progress, backend
        self._tol = user_options.tol or max(_STAGE_TOL, user_options.tol_for(self.runner))
        self._options = replace(user_options, tol=self._tol, oracle="dense")

    def on_ideal_aer(self) -> "QuantumEngine":
        """A new engine with the same options, which reads ideal Aer's amplitudes."""
        # The seed is fixed, as what it finds goes into a device's circuits, and a resumed run must
        # build the same ones.
        return QuantumEngine(None, None, 0, self.user_options, self.check, self.progress)

    @contextmanager
    def for_enrolment(self, descriptor: str) -> Iterator["QuantumEngine"]:
        """The engine that enrols a gallery: this one, or one on ideal Aer whose checks it takes.

        Only "weights" and "image" are small enough to enrol under noise. "reduced" always enrols
        from ideal Aer's amplitudes, and "state" does if the backend is noisy.
        """
        noisy = not self.runner.ideal
        if descriptor in ("weights", "image") or (descriptor == "state" and not noisy):
            yield self
            return
        if noisy and not is_dry_run():
            logging.getLogger("qfr").warning(_ON_IDEAL_AER)
        with off_the_device() if noisy else nullcontext():
            ideal = self.on_ideal_aer()
            yield ideal
        self.checks += ideal.checks

    def run_together(self, stages: Sequence[Callable]) -> list:
        """The outputs of stages that do not depend on each other, and so can share jobs."""
        return self.runner.each(call, stages)

    def encode(self, amplitudes: np.ndarray) -> np.ndarray:
        """Rows of amplitudes, as their encoding circuits give them back."""
        # Faces differ in small details, so only a noisy backend gets truncated encodings.
        tol = 0.0 if self.runner.ideal else self._tol
        return self._record(encode_each(self.runner.fork(), amplitudes, self.check, tol)).value

    def pca(self, rows: np.ndarray, count: int, center: bool) -> tuple[np.ndarray, np.ndarray]:
        """The `count` largest variances of the rows, and their principal components."""
        if len(rows) == 1:
            # QPCA needs two rows, and a row twice over has the same uncentred covariance.
            rows = np.tile(rows, (2, 1))
        pca = QPCA(
            count,
            center=center,
            tol=self.user_options.tol,
            clock_bits=self.user_options.clock_bits,
            backend=self._backend,
            shots=self.shots,
            seed=self.seed,
            check=self.check,
        ).fit(rows)
        self.checks += pca.checks_
        return pca.explained_variance_, pca.components_

    def unmixing(self, mixing: np.ndarray) -> np.ndarray:
        """The inverse of QICA's mixing matrix."""
        result = unmix(self.runner.fork(), mixing, np.eye(len(mixing)), self._options, self.check)
        return self._record(result).value

    def inverse(self, matrix: np.ndarray) -> StageOutput:
        """A face matrix's inverse, by HHL."""
        inverter = Inverter(self.runner.fork(), Hamiltonian(matrix, "a face matrix"), self._options)
        return self._record(invert(inverter, self.check))

    def logdets(self, matrices: np.ndarray) -> StageOutput:
        """Each matrix's log-determinant, by phase estimation and the multiplier."""
        hamiltonians = [Hamiltonian(matrix, "a face matrix") for matrix in matrices]
        # Under noise, the determinant has its own default `tol`.
        options = self._options if self.runner.ideal else self.user_options
        runner = self.runner.fork()
        return self._record(logdet_each(runner, hamiltonians, options, "product", self.check))

    def traces(self, diagonals: np.ndarray) -> StageOutput:
        """The sum of each diagonal, by the adder."""
        return self._record(sum_each(self.runner.fork(), diagonals, self._tol, self.check))

    def _record(self, result: Result) -> StageOutput:
        """Add a stage's Result to `checks`, and return its output."""
        self.checks.append(result)
        stderr = np.zeros_like(result.value) if result.stderr is None else result.stderr
        return StageOutput(result.value, stderr, result.tolerance)


Engine = ClassicalEngine | QuantumEngine
