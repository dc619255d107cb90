"""Commands for matrix files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import Tol
from qfr.cli.output import finish
from qfr.errors import about

if TYPE_CHECKING:
    from qfr.result import Result

Matrix = Annotated[Path, Argument(help="A .csv, .txt, .npy or .mtx file.")]
ClockBits = Annotated[int | None, Option(help="Clock qubits, instead of what --tol needs.")]
Method = Annotated[str, Option(help="product or histogram.")]


@runs_circuits
def solve(
    a: Matrix,
    b: Matrix,
    tol: Tol = None,
    clock_bits: ClockBits = None,
    clock: Annotated[str, Option(help="kaiser, or flat for the textbook clock.")] = "kaiser",
    oracle: Annotated[str, Option(help="dense or trotter.")] = "dense",
    amplify: Annotated[bool, Option("--amplify", help="Use amplitude amplification.")] = False,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """Solve A x = b by HHL."""
    choices = {"clock_bits": clock_bits, "clock": clock, "oracle": oracle, "amplify": amplify}
    _compute(how, "solve", [a, b], tol=tol, export=export, **choices)


@runs_circuits
def trace(a: Matrix, tol: Tol = None, export: Export = None, *, how: Execution) -> None:
    """The trace, by the QFT adder."""
    _compute(how, "trace", [a], tol=tol, export=export)


@runs_circuits
def det(
    a: Matrix,
    log: Annotated[bool, Option("--log", help="Give log det, which cannot overflow.")] = False,
    absolute: Annotated[bool, Option("--absolute", help="Give |det|, of any matrix.")] = False,
    method: Method = "product",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """The determinant, as a product of eigenvalues."""
    choices = {"absolute": absolute, "method": method, "clock_bits": clock_bits}
    _compute(how, "logdet" if log else "det", [a], tol=tol, export=export, **choices)


@runs_circuits
def divergence(
    x: Matrix,
    y: Matrix,
    method: Method = "product",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """The log-determinant divergence of positive definite X and Y."""
    _compute(
        how, "divergence", [x, y], method=method, tol=tol, clock_bits=clock_bits, export=export
    )


def _compute(how: Execution, routine: str, paths: list[Path], **choices: Any) -> None:
    from qfr import linalg
    from qfr.circuits.hamiltonian import MAX_SIZE
    from qfr.io.arrays import read_matrix

    matrices = [
        read_matrix(path, column=routine == "solve" and place == 1, largest=MAX_SIZE)
        for place, path in enumerate(paths)
    ]
    keywords = choices | how.keywords
    with about(", ".join(map(str, paths))):
        result = how.call(getattr(linalg, routine), *matrices, **keywords)
    finish(result.to_dict(), how.as_json, lambda: _text(result))


def _text(result: "Result") -> str:
    import numpy as np

    rows = {"value": result.value, "stderr": result.stderr, "reference": result.reference}
    numbers = [
        f"{name:11}"
        + np.array2string(np.asarray(row), 100, 8, prefix=" " * 11, threshold=sys.maxsize)
        for name, row in rows.items()
        if row is not None
    ]
    cost, source = result.resources, result.provenance
    return "\n".join(
        [
            *numbers,
            f"check      {result.verdict}",
            f"circuits   {cost.runs}, of up to {cost.qubits} qubits "
            f"({source.backend}, {source.readout})",
        ]
    )


COMMANDS = (solve, trace, det, divergence)
