"""Commands for image matching and independent sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import Depth, FigurePath, Qubits, Report, Solver, TimeLimit
from qfr.cli.output import accounts, finish, progress_bars, reports_for


@runs_circuits
def match(
    first: Path,
    second: Path,
    solver: Solver = "qaoa",
    out: FigurePath = None,
    report: Report = None,
    descriptor: Annotated[str, Option(help="sift or gabor.")] = "sift",
    limit: Annotated[int, Option(help="The most candidate matches.")] = 800,
    weighted: Annotated[bool, Option("--weighted", help="Weigh matches by similarity.")] = False,
    depth: Depth = None,
    qubits: Qubits = None,
    time_limit: TimeLimit = 60,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """Match two photographs through their conflict graph."""
    from qfr.matching import match_images

    if out:
        from qfr.studies.plots.figures import figure_format, save_figure
        from qfr.studies.plots.matches import match_figure

        figure_format(out)
    reports = reports_for(report)
    with progress_bars() as progress:
        result = how.call(
            match_images,
            first,
            second,
            solver,
            descriptor=descriptor,
            limit=limit,
            weighted=weighted,
            depth=depth,
            qubits=qubits,
            time_limit=time_limit,
            progress=progress,
            export=export,
            **how.keywords,
        )
    if out:
        save_figure(match_figure(result), out)
    if report:
        reports.match_report(result).save(report)
    finish(
        result.to_dict(),
        how.as_json,
        lambda: f"{result.headline}\n\n{accounts(result, 'size', -1)}",
    )


@runs_circuits
def mis(
    graph: Annotated[Path, Argument(help="A DIMACS file or an edge list.")],
    complement: Annotated[bool, Option("--complement", help="Find a clique instead.")] = False,
    solver: Solver = "qaoa",
    depth: Depth = None,
    qubits: Qubits = None,
    time_limit: TimeLimit = 60,
    export: Export = None,
    *,
    how: Execution,
) -> None:
    """Find a largest independent set of a graph."""
    from qfr.optimize import independent_set, read_graph

    found = read_graph(graph).complement() if complement else read_graph(graph)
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
    finish(document, how.as_json, lambda: f"{listing}\n\n{accounts(result, measure, -1)}")


COMMANDS = (match, mis)
