"""The commands of `qfr.linalg`, on matrices in files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr.cli.options import Execution, Export, Tol
from qfr.cli.output import finish
from qfr.cli.reading import TableOptions
from qfr.errors import about

if TYPE_CHECKING:
    from qfr.result import Result

# An answer of more entries is cut short on the screen. --json gives all of it.
_MAX_SHOWN = 4096
# The width of the column of names, such as "reference", before the values.
_INDENT = " " * 11
Matrix = Annotated[Path, Argument(help="A table, or a .mtx, .npy, .npz, .mat or HDF5 file.")]
ClockBits = Annotated[int | None, Option(help="Clock qubits, instead of what --tol needs.")]
Oracle = Annotated[
    str | None,
    Option(help="dense, block or trotter. By default dense, or block for large sparse input."),
]
Solver = Annotated[str, Option(help="hhl or qsvt.")]
Method = Annotated[str, Option(help="product or histogram.")]


def solve(
    a: Matrix,
    b: Matrix,
    solver: Solver = "hhl",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    clock: Annotated[str | None, Option(help="kaiser, or flat for the textbook clock.")] = None,
    oracle: Oracle = None,
    amplify: Annotated[bool, Option("--amplify", help="Use amplitude amplification.")] = False,
    export: Export = None,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """Solve A x = b by HHL or QSVT."""
    choices = {"clock_bits": clock_bits, "clock": clock, "oracle": oracle, "amplify": amplify}
    return _compute(how, reading, "solve", [a, b], solver=solver, tol=tol, export=export, **choices)


def trace(
    a: Matrix, tol: Tol = None, export: Export = None, *, reading: TableOptions, how: Execution
) -> int:
    """The trace, by the QFT adder."""
    return _compute(how, reading, "trace", [a], tol=tol, export=export)


def det(
    a: Matrix,
    log: Annotated[bool, Option("--log", help="Give log det, which cannot overflow.")] = False,
    absolute: Annotated[bool, Option("--absolute", help="Give |det|, of any matrix.")] = False,
    method: Method = "product",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    oracle: Oracle = None,
    export: Export = None,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """The determinant, as a product of eigenvalues."""
    choices = {"absolute": absolute, "method": method, "clock_bits": clock_bits, "oracle": oracle}
    routine = "logdet" if log else "det"
    return _compute(how, reading, routine, [a], tol=tol, export=export, **choices)


def divergence(
    x: Matrix,
    y: Matrix,
    method: Method = "product",
    solver: Solver = "hhl",
    tol: Tol = None,
    clock_bits: ClockBits = None,
    oracle: Oracle = None,
    export: Export = None,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """The log-determinant divergence of positive definite X and Y."""
    choices = {"method": method, "solver": solver, "clock_bits": clock_bits, "oracle": oracle}
    return _compute(how, reading, "divergence", [x, y], tol=tol, export=export, **choices)


def _compute(
    how: Execution, reading: TableOptions, routine: str, paths: list[Path], **choices: Any
) -> int:
    """Read the files, call the `routine` of `qfr.linalg` on them, and print its result."""
    from qfr import linalg
    from qfr.circuits.operators.hamiltonian import MAX_SIZE
    from qfr.io.arrays import is_square, read_matrix

    matrices: list[Any] = []

    def is_right_hand_side(shape: tuple[int, ...]) -> bool:
        """Whether b has as many rows as A, or is one row of that length."""
        size = matrices[0].shape[:1]
        return shape[:1] == size or shape == (1, *size)

    for path, options in zip(paths, reading.each(paths), strict=True):
        if routine == "solve" and matrices:  # A has been read, so this is b
            options |= {"fits": is_right_hand_side, "column": True}
        else:
            options |= {"fits": is_square, "sparse": routine != "trace"}
        matrices.append(read_matrix(path, largest=MAX_SIZE, **options))
    keywords = choices | how.keywords
    with about(", ".join(map(str, paths))):
        result = how.call(getattr(linalg, routine), *matrices, **keywords)
    return finish(result.to_dict(), how.as_json, _text(result))


def _text(result: "Result") -> str:
    import numpy as np

    def row(name: str, value: Any) -> str:
        text = np.array2string(
            np.asarray(value), max_line_width=100, precision=8, prefix=_INDENT, threshold=_MAX_SHOWN
        )
        return name.ljust(len(_INDENT)) + text

    numbers = {"value": result.value, "stderr": result.stderr, "reference": result.reference}
    lines = [row(name, value) for name, value in numbers.items() if value is not None]
    if remark := result.details.get("stderr_note"):
        lines.insert(2, _INDENT + remark)  # below the line of stderr
    check = f"\n{_INDENT}".join(filter(None, [*result.verdict.split("; "), result.reason]))
    cost, source = result.resources, result.provenance
    circuits = f"{cost.runs}, of up to {cost.qubits} qubits ({source.backend}, {source.readout})"
    return "\n".join([*lines, f"check      {check}", f"circuits   {circuits}"])
