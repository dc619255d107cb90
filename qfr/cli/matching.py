"""Commands for image matching."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import Depth, FigurePath, Qubits, Report, Solver, TimeLimit
from qfr.cli.output import finish, progress_bars, reports_for, say, shortcut_lines, table
from qfr.cli.reading import PictureOptions, takes
from qfr.cli.solutions import compared
from qfr.io.notes import counted, take_notes

Descriptor = Annotated[str, Option(help="sift or gabor.")]
Limit = Annotated[int, Option(help="The most candidate matches.")]
Levels = Annotated[
    int | None, Option(help="How far to go, from 1 (a small copy) to 4 (steeply tilted views).")
]
FalseAlarms = Annotated[
    float, Option(help="The same object, if chance would make at most this many such matches.")
]


@runs_circuits
@takes(picture=PictureOptions)
def match(
    first: Annotated[Path, Argument(help="A picture.")],
    second: Annotated[Path, Argument(help="Another picture.")],
    solver: Solver = "qaoa",
    out: FigurePath = None,
    report: Report = None,
    descriptor: Descriptor = "sift",
    limit: Limit = 800,
    levels: Levels = None,
    points: Annotated[
        int | None, Option(help="Blobs in each full picture. Skips the small copy: more matches.")
    ] = None,
    guided: Annotated[
        bool | None, Option(help="Add a guided second round. By default, only if it is needed.")
    ] = None,
    ranking: Annotated[str, Option(help="Of candidates: ratio, similarity or paper.")] = "ratio",
    consistency: Annotated[str, Option(help="Between candidates: affine or paper.")] = "affine",
    false_alarms: FalseAlarms = 1e-4,
    weighted: Annotated[bool, Option("--weighted", help="Weigh matches by similarity.")] = False,
    depth: Depth = None,
    qubits: Qubits = None,
    time_limit: TimeLimit = None,
    export: Export = None,
    *,
    picture: PictureOptions,
    how: Execution,
) -> None:
    """Match two photographs through their conflict graph."""
    from qfr.imaging import read_image
    from qfr.matching import match_images

    if out:
        from qfr.studies.plots.figures import figure_format, save_figure
        from qfr.studies.plots.matches import match_figure

        figure_format(out)
    reports = reports_for(report)
    with progress_bars() as progress:
        result = how.call(
            match_images,
            *(read_image(path, variable=picture.variable) for path in (first, second)),
            solver,
            descriptor=descriptor,
            limit=limit,
            levels=levels,
            points=points,
            guided=guided,
            ranking=ranking,
            consistency=consistency,
            false_alarms=false_alarms,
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
    lines = (
        result.headline,
        result.odds,
        f"Matches that reductions alone leave undecided: {result.details['undecided_matches']}.",
        "",
        compared(result, "weight" if weighted else "size", -1),
    )
    # Converting the whole result is slow beside a small match.
    document = result.to_dict() if how.as_json else {"passed": result.passed}
    finish(document, how.as_json, lambda: "\n".join(lines))


@runs_circuits
@takes(picture=PictureOptions)
def search(
    query: Annotated[Path, Argument(help="A picture of the object, best seen from the front.")],
    pictures: Annotated[list[Path], Argument(help="The pictures to search, or their folders.")],
    solver: Solver = "qaoa",
    descriptor: Descriptor = "sift",
    limit: Limit = 800,
    levels: Levels = None,
    false_alarms: FalseAlarms = 1e-4,
    *,
    picture: PictureOptions,
    how: Execution,
) -> None:
    """List the pictures that show the query's object, the best first."""
    from qfr import matching
    from qfr.imaging import read_image
    from qfr.io.pictures.folders import pictures_in

    paths = [path for one in pictures for path in (pictures_in(one) if one.is_dir() else [one])]
    take_notes()
    wanted = read_image(query, variable=picture.variable)
    summary = f"read {take_notes()}; {counted(len(paths), 'picture')} to search"
    with progress_bars() as bars:

        def progress(stage: str, done: int, total: int) -> None:
            # The summary stands for the notes on each picture.
            take_notes()
            if done == 1:
                say(summary)
            bars(stage, done, total)

        hits = how.call(
            matching.search,
            wanted,
            paths,
            solver,
            descriptor=descriptor,
            limit=limit,
            levels=levels,
            false_alarms=false_alarms,
            progress=progress,
            **how.keywords,
        )
    finish(hits.to_dict(), how.as_json, lambda: _listing(hits))


def _listing(hits: Any) -> str:
    shown = sum(hit.details["same_object"] for hit in hits)
    rows = (
        [
            hit.picture,
            hit.details["matches"],
            f"1e{hit.details['log10_false_alarms']:.0f}",
            hit.details["undecided_matches"],
            hit.status if hit.passed else hit.status.upper(),
        ]
        for hit in hits
    )
    header = ["picture", "matches", "false alarms", "left by reductions", "check"]
    headline = f"The object is in {shown} of {counted(hits.searched, 'picture')}."
    if not hits:
        return headline
    return "\n".join([headline, "", table(header, rows), *shortcut_lines(hits.summary())])


COMMANDS = (match, search)
