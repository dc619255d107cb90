"""Commands that match two photographs, or search many for an object."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qfr.cli.optimize import QuboOptions, Solver, comparison_text
from qfr.cli.options import Execution, Export, FigurePath, Report
from qfr.cli.output import finish, shortcut_lines, table
from qfr.cli.progress import say_what_was_read
from qfr.cli.reading import TableOptions, announce
from qfr.io.notes import counted, noting, take_notes

if TYPE_CHECKING:
    from qfr.matching import Hits

Descriptor = Annotated[str, Option(help="sift or gabor.")]
Limit = Annotated[int, Option(help="The most candidate matches.")]
Levels = Annotated[
    int | None, Option(help="How far to go, from 1 (a small copy) to 4 (steeply tilted views).")
]
FalseAlarms = Annotated[
    float, Option(help="The same object, if chance would make at most this many such matches.")
]


@dataclass
class MatchOptions:
    """The keywords of `match_images` that shape the conflict graph and the verdict."""

    descriptor: Descriptor = "sift"
    limit: Limit = 800
    levels: Levels = None
    points: Annotated[
        int | None, Option(help="Blobs in each full picture. Skips the small copy: more matches.")
    ] = None
    guided: Annotated[
        bool | None, Option(help="Add a guided search. By default, only if it is needed.")
    ] = None
    ranking: Annotated[str, Option(help="Of candidates: ratio, similarity or paper.")] = "ratio"
    consistency: Annotated[str, Option(help="Between candidates: affine or paper.")] = "affine"
    false_alarms: FalseAlarms = 1e-4
    weighted: Annotated[bool, Option("--weighted", help="Weigh matches by similarity.")] = False


def match(
    first: Annotated[Path, Argument(help="A picture.")],
    second: Annotated[Path, Argument(help="Another picture.")],
    solver: Solver = "qaoa",
    out: FigurePath = None,
    report: Report = None,
    *,
    options: MatchOptions,
    qubo: QuboOptions,
    export: Export = None,
    reading: TableOptions,
    how: Execution,
) -> int:
    """Match two photographs through their conflict graph."""
    from qfr.imaging import read_image
    from qfr.matching import match_images

    for_first, for_second = reading.each([first, second])
    pictures = [read_image(first, **for_first), read_image(second, **for_second)]
    keywords = vars(options) | vars(qubo)
    result = how.call_solver(match_images, *pictures, solver, export=export, **keywords)
    if out:
        from qfr.studies.plots.figures import save_figure
        from qfr.studies.plots.matches import match_figure

        save_figure(match_figure(result), out)
    if report:
        from qfr.studies.reports import match_report

        match_report(result).save(report)
    lines = (
        result.headline,
        result.odds,
        f"Matches that reductions alone leave undecided: {result.details['undecided_matches']}.",
        "",
        comparison_text(result, "weight" if options.weighted else "size", sign=-1),
    )
    return finish(result.to_dict(), how.as_json, "\n".join(lines))


def search(
    query: Annotated[Path, Argument(help="A picture of the object, best seen from the front.")],
    pictures: Annotated[list[Path], Argument(help="The pictures to search, or their folders.")],
    solver: Solver = "qaoa",
    descriptor: Descriptor = "sift",
    limit: Limit = 800,
    levels: Levels = None,
    false_alarms: FalseAlarms = 1e-4,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """List the pictures that show the query's object, the best first."""
    from qfr import matching
    from qfr.imaging import read_image
    from qfr.io.pictures.folders import pictures_in

    paths = [path for one in pictures for path in (pictures_in(one) if one.is_dir() else [one])]
    take_notes()  # drop those on the folders, so that only the query is described
    wanted = read_image(query, **reading.keywords)
    announce(f"{take_notes()}; {counted(len(paths), 'picture')} to search")
    if sys.stderr.isatty():  # a search can be long, so whoever is watching is told now
        say_what_was_read()
    with noting():  # drops the note on each picture, since they have been counted above
        hits = how.call_solver(
            matching.search,
            wanted,
            paths,
            solver,
            descriptor=descriptor,
            limit=limit,
            levels=levels,
            false_alarms=false_alarms,
        )
    return finish(hits.to_dict(), how.as_json, _hits_table(hits))


def _hits_table(hits: "Hits") -> str:
    found_in = sum(hit.details["same_object"] for hit in hits)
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
    headline = f"The object is in {found_in} of {counted(hits.searched, 'picture')}."
    if not hits:
        return headline
    return "\n".join([headline, "", table(header, rows), *shortcut_lines(hits.summary())])
