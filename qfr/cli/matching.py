"""Commands that match photographs, and under `qfr graphs` sets of keypoints."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from qfr.cli.optimize import AssignmentSolver, Candidates, QuboOptions, Solver, compared
from qfr.cli.options import Execution, Export, FigurePath, Json, Report, Seed, with_option_groups
from qfr.cli.output import finish, shortcut_lines, table
from qfr.cli.progress import DISPLAY, say_what_was_read
from qfr.cli.reading import TableOptions, announce
from qfr.errors import about
from qfr.io.notes import counted, noting, take_notes

if TYPE_CHECKING:
    from qfr.matching import Hits

graphs = Typer(help="Learn to match keypoint graphs, and match them.", rich_markup_mode=None)

Keypoints = Annotated[Path, Argument(help="x, y and perhaps z of each keypoint.")]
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
        bool | None, Option(help="Add a guided second round. By default, only if it is needed.")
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
        compared(result, "weight" if options.weighted else "size", -1),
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
    take_notes()  # forget any on the folders
    wanted = read_image(query, **reading.keywords)
    announce(f"{take_notes()}; {counted(len(paths), 'picture')} to search")
    if sys.stderr.isatty():  # a search can be long, so whoever is watching is told now
        say_what_was_read()
    with noting():  # that count stands for the notes on each picture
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


@graphs.command()
@with_option_groups
def train(
    folder: Annotated[Path, Argument(help="Keypoint files that list the same parts in order.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    first: Annotated[int | None, Option(min=2, help="Use only this many files.")] = None,
    pairs: Annotated[int, Option(min=1, help="The most pairs to train on.")] = 200,
    channels: Annotated[str, Option(help="all, or invariant (to rotation).")] = "all",
    seed: Seed = None,
    as_json: Json = False,
    *,
    reading: TableOptions,
) -> int:
    """Learn channel weights from a folder of keypoint files."""
    from qfr._util.validation import as_seed
    from qfr.io.files import require_writable
    from qfr.matching.graphs import KBGMw, read_keypoint_folder, shuffled_pairs
    from qfr.result import jsonable

    require_writable(out)
    point_sets = read_keypoint_folder(folder, **reading.keywords)[:first]
    seed = as_seed(seed)
    examples = shuffled_pairs(point_sets, most=pairs, seed=seed)
    with about(folder):
        model = KBGMw(channels, seed=seed, check=False).fit(*examples, DISPLAY.report)
    model.save(out)
    weights = dict(zip(model.channel_names_, model.weights_, strict=True))
    accuracy = model.score(*examples)
    history = [entry._asdict() for entry in model.history_]
    document = {"value": weights, "training_accuracy": accuracy, "history": history, "seed": seed}
    document |= {"C": model.C_, "cues": model.cues_.weights}
    heaviest = [(name, f"{weight:.3f}") for name, weight in Counter(weights).most_common(5)]
    cues = ", ".join(name for name, weight in model.cues_.weights.items() if weight) or "none"
    text = (
        f"{table(['heaviest channels', 'weight'], heaviest)}\n\nC: {model.C_:g}. Cues: {cues}.\n"
        f"{out}: {len(examples[0])} pairs, {len(history)} rounds, training accuracy {accuracy:.1%}"
    )
    return finish(jsonable(document), as_json, text)


@graphs.command("match")
@with_option_groups
def match_keypoints(
    model: Path,
    first: Keypoints,
    second: Keypoints,
    solver: AssignmentSolver = "tabu",
    candidates: Candidates = None,
    out: FigurePath = None,
    export: Export = None,
    *,
    reading: TableOptions,
    how: Execution,
) -> int:
    """Match two keypoint files with a trained model."""
    from qfr.matching.graphs import KBGMw, read_keypoints

    matcher = KBGMw.load(model).set_params(solver=solver, **how.keywords)
    paths = first, second
    points = [read_keypoints(p, **k) for p, k in zip(paths, reading.each(paths), strict=True)]
    matcher.set_params(solver_options={"candidates": candidates, "progress": DISPLAY.report})
    result = how.call(matcher.match, *points, export=export)
    if out:
        from qfr.studies.plots import plot_keypoints
        from qfr.studies.plots.figures import new_axes, save_figure

        save_figure(plot_keypoints(points[0], points[1], result.value, new_axes(11, 5)), out)
    listing = f"Partner of each point, from 0 (-1 for none): {' '.join(map(str, result.value))}"
    return finish(result.to_dict(), how.as_json, f"{listing}\n\n{compared(result, 'objective')}")
