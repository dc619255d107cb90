"""Commands for image matching."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qfr.cli.accounts import accounts
from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import Depth, FigurePath, Qubits, Report, Solver, TimeLimit
from qfr.cli.output import finish, progress_bars, reports_for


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


COMMANDS = (match,)
