"""Commands for independent sets and quadratic assignment."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qfr.cli.options import Execution, Export
from qfr.cli.output import finish, table
from qfr.cli.reading import TableOptions
from qfr.errors import about

if TYPE_CHECKING:
    from qfr.result import Result

Solver = Annotated[str, Option(help="qaoa, adiabatic, anneal or exact.")]
AssignmentSolver = Annotated[
    str,
    Option(help="tabu, exact, sm, smac, pgm, ipfp, rrwm, ga, gnccp, qaoa, adiabatic or anneal."),
]
Candidates = Annotated[
    float | None, Option(help="For a QUBO solver: assignments to keep per node.")
]


@dataclass
class QuboOptions:
    """The keywords of the QUBO solvers."""

    depth: Annotated[int | None, Option(help="QAOA layers: 3, or 2 under noise.")] = None
    qubits: Annotated[
        int | None, Option(help="The widest circuit: 20; under noise 8, or all of a sparse graph.")
    ] = None
    time_limit: Annotated[float | None, Option(help="Seconds for the exact solver: 60.")] = None


def mis(
    graph: Annotated[Path, Argument(help="An edge list, adjacency matrix, DIMACS or METIS file.")],
    complement: Annotated[bool, Option("--complement", help="Find a clique instead.")] = False,
    solver: Solver = "qaoa",
    *,
    qubo: QuboOptions,
    export: Export = None,
    reading: TableOptions,
    how: Execution,
) -> int:
    """Find a largest independent set of a graph."""
    from qfr.optimize import independent_set, read_graph

    found = read_graph(graph, **reading.keywords)
    if complement:
        found = found.complement()
    result = how.call_solver(
        independent_set, found.adjacency, solver, weights=found.weights, export=export, **vars(qubo)
    )
    names = [found.names[vertex] for vertex in result.value]
    listing = f"{len(names)} vertices: {' '.join(map(str, names))}"
    measure = "size" if found.weights is None else "weight"
    document = result.to_dict() | {"vertices": names}
    text = f"{listing}\n\n{comparison_text(result, measure, sign=-1)}"
    return finish(document, how.as_json, text)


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
        result = how.call_solver(solve_qap, *matrices, solver, candidates=candidates, export=export)
    listing = f"Permutation, from 0: {' '.join(map(str, result.value))}"
    return finish(result.to_dict(), how.as_json, f"{listing}\n\n{comparison_text(result, 'cost')}")


def comparison_text(result: "Result", measure: str, sign: int = 1) -> str:
    """An optimiser's result beside the reference and the controls, and what the circuits did.

    The column is headed `measure`, and shows `sign` times the energy: a set's size is minus its
    energy. An assignment shows its objective instead. Its controls are left out, because they have
    only the energies of its QUBO.
    """
    from qfr.optimize.solvers.accounts import control_rows, summary

    details = result.details
    is_assignment = "objective" in details
    key = "objective" if is_assignment else "energy"
    proof = "optimal" if details["reference_proven"] else "not proven"
    method = details.get("reference_method")
    notes = f"{method}, {proof}" if method else proof
    values = {
        details["solver"]: details[key],
        f"classical reference ({notes})": details[f"reference_{key}"],
    }
    if not is_assignment:
        values |= control_rows(details)
    # Adding 0 turns -0 into 0.
    rows = [(name, f"{sign * value + 0:.10g}") for name, value in values.items()]
    lines, cost = [table(["", measure], rows), ""], result.resources
    if cost.runs:
        lines.append(f"Circuits: {cost.runs}, of up to {cost.qubits} qubits.")
    if "summary" in details:
        lines.append(details["summary"] if is_assignment else summary(details, measure, sign))
    return "\n".join([*lines, f"Check {result.verdict}"])
