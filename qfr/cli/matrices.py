"""Commands for matrix files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qfr.cli.options import Backend, Json, Seed, Shots
from qfr.cli.output import finish
from qfr.errors import about

if TYPE_CHECKING:
    from qfr.result import Result

Matrix = Annotated[Path, Argument(help="A .csv, .txt, .npy or .mtx file.")]
Tol = Annotated[float | None, Option(help="The relative error wanted.")]
ClockBits = Annotated[int | None, Option(help="Clock qubits, instead of what --tol needs.")]
Clock = Annotated[str, Option(help="kaiser, or flat for the textbook clock.")]
Oracle = Annotated[str, Option(help="dense or trotter.")]
Method = Annotated[str, Option(help="product or histogram.")]


def solve(
    a: Matrix,
    b: Matrix,
    tol: Tol = None,
    clock_bits: ClockBits = None,
    clock: Clock = "kaiser",
    oracle: Oracle = "dense",
    amplify: Annotated[bool, Option("--amplify", help="Use amplitude amplification.")] = False,
    backend: Backend = "aer",
    shots: Shots = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Solve A x = b by HHL."""
    from qfr import linalg
    from qfr.array_files import read_matrix

    matrix, rhs = read_matrix(a), read_matrix(b, column=True)
    with about(f"{a}, {b}"):
        result = linalg.solve(
            matrix,
            rhs,
            tol=tol,
            clock_bits=clock_bits,
            clock=clock,
            oracle=oracle,
            amplify=amplify,
            backend=backend,
            shots=shots,
            seed=seed,
        )
    _report(result, as_json)


def trace(
    a: Matrix,
    tol: Tol = None,
    backend: Backend = "aer",
    shots: Shots = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """The trace, by the QFT adder."""
    from qfr import linalg
    from qfr.array_files import read_matrix

    matrix = read_matrix(a)
    with about(a):
        result = linalg.trace(matrix, tol=tol, backend=backend, shots=shots, seed=seed)
    _report(result, as_json)


def det(
    a: Matrix,
    log: Annotated[bool, Option("--log", help="Give log det, which cannot overflow.")] = False,
    absolute: Annotated[bool, Option("--absolute", help="Give |det|, of any matrix.")] = False,
    method: Method = "product",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    backend: Backend = "aer",
    shots: Shots = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """The determinant, as a product of eigenvalues."""
    from qfr import linalg
    from qfr.array_files import read_matrix

    matrix = read_matrix(a)
    with about(a):
        result = (linalg.logdet if log else linalg.det)(
            matrix,
            absolute=absolute,
            method=method,
            tol=tol,
            clock_bits=clock_bits,
            backend=backend,
            shots=shots,
            seed=seed,
        )
    _report(result, as_json)


def divergence(
    x: Matrix,
    y: Matrix,
    method: Method = "product",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    backend: Backend = "aer",
    shots: Shots = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """The log-determinant divergence of positive definite X and Y."""
    from qfr import linalg
    from qfr.array_files import read_matrix

    pair = read_matrix(x), read_matrix(y)
    with about(f"{x}, {y}"):
        result = linalg.divergence(
            *pair,
            method=method,
            tol=tol,
            clock_bits=clock_bits,
            backend=backend,
            shots=shots,
            seed=seed,
        )
    _report(result, as_json)


def _report(result: "Result", as_json: bool) -> None:
    import numpy as np

    def text() -> str:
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

    finish(result.to_dict(), as_json, text)


COMMANDS = (solve, trace, det, divergence)
