"""Commands for independent sets and quadratic assignment."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qfr.cli.options import (
    AssignmentSolver,
    Candidates,
    Depth,
    Execution,
    Export,
    Qubits,
    Solver,
    TimeLimit,
)
from qfr.cli.output import finish, table
from qfr.cli.progress import DISPLAY
from qfr.cli.reading import TableOptions
from qfr.errors import about

if TYPE_CHECKING:
    from qfr.result import Result


def mis(
    graph: Annotated[Path, Argument(help="An edge list, adjacency matrix, DIMACS or METIS file.")],
    complement: Annotated[bool, Option("--complement", help="Find a clique instead.")] = False,
    solver: Solver = "qaoa",
    depth: Depth = None,
    qubits: Qubits = None,
    time_limit: TimeLimit = None,
    export: Export = None,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """Find a largest independent set of a graph."""
    from qfr.optimize import independent_set, read_graph

    found = read_graph(graph, **reading.keywords)
    found = found.complement() if complement else found
    result = how.call(
        independent_set,
        found.adjacency,
        solver,
        weights=found.weights,
        depth=depth,
        qubits=qubits,
        time_limit=time_limit,
        progress=DISPLAY.report,
        export=export,
        **how.keywords,
    )
    names = [found.names[vertex] for vertex in result.value]
    listing = f"{len(names)} vertices: {' '.join(map(str, names))}"
    measure = "size" if found.weights is None else "weight"
    document = result.to_dict() | {"vertices": names}
    return finish(document, how.as_json, f"{listing}\n\n{compared(result, measure, -1)}")


def qap(
    file: Annotated[Path, Argument(help="A QAPLIB .dat file.")],
    solver: AssignmentSolver = "tabu",
    candidates: Candidates = None,
    export: Export = None,
    *,
    how: Execution,
) -> int:
    """Solve a quadratic assignment problem."""
    from qfr.optimize.assignment import read_qaplib, solve_qap

    matrices = read_qaplib(file)
    with about(file):
        result = how.call(
            solve_qap,
            *matrices,
            solver,
            candidates=candidates,
            progress=DISPLAY.report,
            export=export,
            **how.keywords,
        )
    listing = f"Permutation, from 0: {' '.join(map(str, result.value))}"
    return finish(result.to_dict(), how.as_json, f"{listing}\n\n{compared(result, 'cost')}")


def compared(result: "Result", measure: str, sign: int = 1) -> str:
    """An optimiser's result beside the reference and the controls, and what the circuits did.

    Figures are `sign` times the energy. An assignment's energies are its QUBO's, and left out.
    """
    from qfr.optimize.solvers.accounts import control_rows, summary

    facts = result.details
    key = "objective" if "objective" in facts else "energy"
    notes = facts.get("reference_method"), "optimal" if facts["reference_proven"] else "not proven"
    reference = f"classical reference ({', '.join(filter(None, notes))})"
    rows = {facts["solver"]: facts[key], reference: facts[f"reference_{key}"]}
    if key == "energy":
        rows |= control_rows(facts)
    lines = [table(["", measure], ([name, f"{sign * e + 0:.10g}"] for name, e in rows.items())), ""]
    if result.resources.runs:
        lines.append(
            f"Circuits: {result.resources.runs}, of up to {result.resources.qubits} qubits."
        )
    if "summary" in facts:
        lines.append(summary(facts, measure, sign) if key == "energy" else facts["summary"])
    return "\n".join([*lines, f"Check {result.verdict}"])
