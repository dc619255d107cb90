"""The result of a quantum routine, and its classical check."""

import html
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from qfr._util.numerics import norm
from qfr._util.versions import versions
from qfr.checks import Check, Objection, Status, passing, verdict_of
from qfr.errors import CheckWarning
from qfr.io.archive import read_archive, write_archive
from qfr.io.files import PathLike, require_writable

_FORMAT, _FORMAT_VERSION = "qfr-result", 2
# A larger array is shown by its shape alone, so that a Result prints on one line.
_MAX_ENTRIES_SHOWN = 8


def _nothing() -> None:
    """The default of a field that holds a function. Unlike a lambda, it can be pickled."""


@dataclass(frozen=True)
class Provenance:
    """Where a value came from.

    Attributes:
        backend: The name of the simulator or device.
        readout: "amplitudes", which only a simulator can give, or "counts".
        oracle: How the matrix entered the circuits, if there was one.
        seed: The seed that repeats the run.
        classical_steps: The classical work around the circuits.
        shortcuts: What NumPy did in place of gates, on an ideal simulator.
        versions: Of qfr, Python and the packages that matter to the value.
    """

    backend: str
    readout: str
    oracle: str | None
    seed: int
    classical_steps: tuple[str, ...]
    shortcuts: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=versions, repr=False, compare=False)


@dataclass(frozen=True)
class Resources:
    """What a value cost.

    Attributes:
        qubits: The width of the widest circuit.
        runs: The number of circuits.
        shots: The shots of all of them together; None on amplitudes.
        success_probability: The share of shots that post-selection keeps, where there is any.
        gate_counts: Call it for the CX and U gates in all circuits.
        fault_tolerant: Call it, as in `fault_tolerant(error_rate=1e-3)`, for the `t_count`,
            `logical_qubits`, `physical_qubits` and `seconds` on an error-corrected machine.
    """

    qubits: int
    runs: int
    shots: int | None
    success_probability: float | None
    gate_counts: Callable[[], dict[str, int]] = field(repr=False, compare=False)
    fault_tolerant: Callable[..., Any] = field(default=_nothing, repr=False, compare=False)


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A value decoded from a backend's output, beside the classical answer that checks it.

    Attributes:
        name: The routine that made it.
        value: The answer.
        tolerance: The largest error that can pass, fixed before the run.
        stderr: Standard errors shaped like `value`, if it came from counts.
        raw: What was read from each of `circuits`: counts, amplitudes or probabilities.
        circuits: Plain Qiskit circuits, each built when it is indexed.
        provenance: The backend, the seed and the classical work.
        resources: What the value cost.
        details: What is particular to the routine, such as the clock's size.
        reference: The classical answer.
        error: How far the value is from it.
        status: "passed", "failed" or "inconclusive"; None if the check was skipped.
        reason: Why it did not pass, and what would help.
        evidence: Call it to learn why the backend's output does not support a pass, if it does not.

    Examples:
        >>> import qfr
        >>> result = qfr.solve([[2, 1], [1, -3]], [1, 4])
        >>> result.value.round(4), result.status
        (array([ 1., -1.]), 'passed')
    """

    name: str
    value: Any
    tolerance: float
    stderr: Any
    raw: Sequence[Any]
    circuits: Sequence[Any]
    provenance: Provenance
    resources: Resources
    details: Mapping[str, Any]
    reference: Any = None
    error: float | None = None
    status: Status | None = None
    reason: str = ""
    evidence: Callable[[], Objection | None] = _nothing

    @property
    def passed(self) -> bool | None:
        """True only if the status is "passed"; None if the check was skipped."""
        return passing(self.status)

    def checked(
        self,
        reference: Any,
        error: float,
        *,
        noise: float = 0.0,
        advice: str = "take more shots",
        objection: Objection | None = None,
    ) -> "Result":
        """A copy with the check filled in. Anything but a pass keeps the value and warns.

        Args:
            reference: The classical answer.
            error: How far the value is from it, in the units of `tolerance`.
            noise: The error that shot or device noise could explain. A miss within it is
                inconclusive, and one beyond it has failed.
            advice: What would settle an inconclusive miss.
            objection: A reason of the routine's own to withhold a pass.
        """
        objections = [self._objection_to_error(error, noise, advice), objection]
        status, reason = verdict_of(objections)
        if status != "failed":  # the evidence takes simulations, and cannot make a failure worse
            status, reason = verdict_of([*objections, self.evidence()])
        if status != "passed":
            warnings.warn(f"{self.name}, check {status}: {reason}", CheckWarning, stacklevel=3)
        return replace(self, reference=reference, error=float(error), status=status, reason=reason)

    def _objection_to_error(self, error: float, noise: float, advice: str) -> Objection | None:
        if error <= self.tolerance:  # false for NaN, which therefore fails
            return None
        miss = f"the value is off by {error:.3g}, past the tolerance of {self.tolerance:.3g}"
        if error <= noise:
            return Objection("inconclusive", f"{miss} but within the noise; {advice}")
        return Objection("failed", miss)

    def as_check(self) -> Check:
        """The verdict alone, without the value and circuits."""
        cost, source = self.resources, self.provenance
        return Check(
            name=self.name,
            status=self.status,
            error=self.error,
            tolerance=self.tolerance,
            runs=cost.runs,
            qubits=cost.qubits,
            readout=source.readout,
            reason=self.reason,
            shortcuts=source.shortcuts,
        )

    def after(self, *steps: str) -> "Result":
        """A copy that lists these classical steps as having come first."""
        listed = (*steps, *self.provenance.classical_steps)
        return replace(self, provenance=replace(self.provenance, classical_steps=listed))

    def to_dict(self) -> dict[str, Any]:
        """Everything but `raw` and `circuits`, in types that JSON can hold."""
        return jsonable(self._record() | {"passed": self.passed})

    def save(self, path: PathLike, *, circuits: bool = True) -> None:
        """Write everything to one file, with the packages' versions and no pickle.

        Args:
            path: The file, which is a NumPy .npz archive whatever its name.
            circuits: False leaves the circuits out, which is quicker for a large run.

        Examples:
            >>> import qfr
            >>> qfr.trace([[3, 1], [1, -5]], shots=10).save("trace.qfr")
            >>> qfr.Result.load("trace.qfr")
            <Result trace -2., passed: error 0, tolerance ...>
        """
        from qfr.circuits.storage import stored  # commands with no circuit need no Qiskit

        require_writable(path)
        content = self._record() | {"raw": self.raw, "circuits": stored(self.circuits, circuits)}
        write_archive(path, _FORMAT, _FORMAT_VERSION, content)

    @staticmethod
    def load(path: PathLike) -> "Result":
        """Read a file that `save` wrote. No code in it is run.

        Args:
            path: The file.

        Returns:
            The Result with the verdict that it had. Its circuits are in standard gates.
        """
        from qfr.circuits.fault_tolerant import cost_of
        from qfr.circuits.storage import StoredCircuits

        with read_archive(path, _FORMAT, _FORMAT_VERSION) as content:
            circuits = StoredCircuits(**content.pop("circuits"))
            provenance = Provenance(**content.pop("provenance"))
            resources = Resources(
                **content.pop("resources"),
                gate_counts=circuits.gate_counts,
                fault_tolerant=partial(cost_of, circuits),
            )
            return Result(**content, circuits=circuits, provenance=provenance, resources=resources)

    def _record(self) -> dict[str, Any]:
        """The fields that `to_dict` and `save` both write."""
        names = "name", "value", "reference", "error", "tolerance", "status", "reason", "stderr"
        costs = "qubits", "runs", "shots", "success_probability"
        return {name: getattr(self, name) for name in (*names, "details")} | {
            "provenance": asdict(self.provenance),
            "resources": {name: getattr(self.resources, name) for name in costs},
        }

    @property
    def verdict(self) -> str:
        """The check in a few words, and each shortcut that the value rests on."""
        outcome = "not checked"
        if self.status is not None:
            status = self.status if self.passed else self.status.upper()
            outcome = f"{status}: error {self.error:.2g}, tolerance {self.tolerance:.2g}"
        return "; ".join([outcome, *(f"shortcut: {name}" for name in self.provenance.shortcuts)])

    def __repr__(self) -> str:
        value = " ".join(_brief(self.value).split())
        return f"<Result {self.name} {value}, {self.verdict}>"

    def _repr_html_(self) -> str:
        caveat = self.details.get("stderr_note", "")
        rows = {
            "value": _brief(self.value),
            "standard error": f"{_brief(self.stderr)}\n{caveat}".strip(),
            "reference": _brief(self.reference),
            "check": "\n".join([*self.verdict.split("; "), self.reason]).strip(),
            "summary": self.details.get("summary", ""),
            "backend": f"{self.provenance.backend}, {self.provenance.readout}",
            "circuits": f"{self.resources.runs} of up to {self.resources.qubits} qubits",
            "classical steps": "\n".join(self.provenance.classical_steps),
        }
        cells = "".join(
            f'<tr><th>{name}</th><td style="text-align:left;white-space:pre-wrap">'
            f"{html.escape(text)}</td></tr>"
            for name, text in rows.items()
            if text
        )
        return f"<table><caption>{html.escape(self.name)}</caption>{cells}</table>"


def relative_error(value: Any, reference: Any, axis: int) -> float:
    """The largest |value - reference| / |reference| among the vectors along `axis`."""
    distances = norm(value - reference, axis)
    return worst_error(distances, references=0, floor=norm(reference, axis))


def worst_error(values: Any, references: Any, floor: Any) -> float:
    """The largest |value - reference| / max(|reference|, floor) among separate numbers."""
    size = np.maximum(np.maximum(np.abs(references), floor), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        return float(np.max(np.abs(values - references) / size))


def jsonable(item: Any) -> Any:
    """Plain lists and numbers. Complex values become {"real", "imag"}; NaN and infinity, None."""
    if isinstance(item, Mapping):
        return {str(key): jsonable(value) for key, value in item.items()}
    if isinstance(item, np.ndarray | np.generic | complex):
        if np.iscomplexobj(item):
            return {"real": jsonable(np.real(item)), "imag": jsonable(np.imag(item))}
        return jsonable(np.asarray(item).tolist())
    if isinstance(item, list | tuple):
        return [jsonable(entry) for entry in item]
    if isinstance(item, float) and not math.isfinite(item):
        return None
    return item


def _brief(value: Any) -> str:
    """A number, an array or a tuple of them as short text."""
    if value is None:
        return ""
    if isinstance(value, tuple):
        return ", ".join(map(_brief, value))
    if np.size(value) > _MAX_ENTRIES_SHOWN:
        return f"array of shape {np.shape(value)}"
    return np.array2string(np.asarray(value), precision=6)
