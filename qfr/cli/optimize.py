"""Commands for independent sets and quadratic assignment."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import AssignmentSolver, Candidates, Depth, Qubits, Solver, TimeLimit
from qfr.cli.output import finish, progress_bars
from qfr.cli.reading import TableOptions, takes
from qfr.cli.solutions import compared
from qfr.errors import about


@runs_circuits
@takes(reading=TableOptions)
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
) -> None:
    """Find a largest independent set of a graph."""
    from qfr.optimize import independent_set, read_graph

    found = read_graph(graph, **reading.keywords)
    found = found.complement() if complement else found
    with progress_bars() as progress:
        result = how.call(
            independent_set,
            found.adjacency,
            solver,
            weights=found.weights,
            depth=depth,
            qubits=qubits,
            time_limit=time_limit,
            progress=progress,
            export=export,
            **how.keywords,
        )
    names = [found.names[vertex] for vertex in result.value]
    listing = f"{len(names)} vertices: {' '.join(map(str, names))}"
    measure = "size" if found.weights is None else "weight"
    document = result.to_dict() | {"vertices": names}
    finish(document, how.as_json, lambda: f"{listing}\n\n{compared(result, measure, -1)}")


@runs_circuits
@takes()
def qap(
    file: Annotated[Path, Argument(help="A QAPLIB .dat file.")],
    solver: AssignmentSolver = "tabu",
    candidates: Candidates = None,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """Solve a quadratic assignment problem."""
    from qfr.optimize.assignment import read_qaplib, solve_qap

    matrices = read_qaplib(file)
    with progress_bars() as progress, about(file):
        result = how.call(
            solve_qap,
            *matrices,
            solver,
            candidates=candidates,
            progress=progress,
            export=export,
            **how.keywords,
        )
    listing = f"Permutation, from 0: {' '.join(map(str, result.value))}"
    finish(result.to_dict(), how.as_json, lambda: f"{listing}\n\n{compared(result, 'cost')}")


COMMANDS = (mis, qap)
