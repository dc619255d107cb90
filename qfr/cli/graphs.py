"""Commands for learned graph matching."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from qfr.cli.execution import Execution, Export, runs_circuits
from qfr.cli.options import AssignmentSolver, Candidates, FigurePath, Json, Seed
from qfr.cli.output import finish, progress_bars, table
from qfr.cli.reading import TableOptions, takes
from qfr.cli.solutions import compared
from qfr.errors import about

app = Typer(help="Learn to match keypoint graphs, and match them.", rich_markup_mode=None)

Keypoints = Annotated[Path, Argument(help="x, y and perhaps z of each keypoint.")]


@app.command()
@takes(reading=TableOptions)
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
) -> None:
    """Learn channel weights from a folder of keypoint files."""
    from qfr._util.validation import as_seed
    from qfr.io.files import require_writable
    from qfr.matching.graphs import KBGMw, read_keypoint_folder, shuffled_pairs
    from qfr.result import jsonable

    require_writable(out)
    graphs, seed = read_keypoint_folder(folder, **reading.keywords)[:first], as_seed(seed)
    examples = shuffled_pairs(graphs, most=pairs, seed=seed)
    with progress_bars() as progress, about(folder):
        model = KBGMw(channels, seed=seed, check=False).fit(*examples, progress)
    model.save(out)
    weights, accuracy = (
        dict(zip(model.channel_names_, model.weights_, strict=True)),
        model.score(*examples),
    )
    history = [entry._asdict() for entry in model.history_]
    document = {"value": weights, "training_accuracy": accuracy, "history": history, "seed": seed}
    document |= {"C": model.C_, "cues": model.cues_.weights}

    def text() -> str:
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:5]
        listing = table(
            ["heaviest channels", "weight"], ([n, f"{weights[n]:.3f}"] for n in heaviest)
        )
        summary = (
            f"{len(examples[0])} pairs, {len(history)} rounds, training accuracy {accuracy:.1%}"
        )
        cues = ", ".join(name for name, weight in model.cues_.weights.items() if weight) or "none"
        return f"{listing}\n\nC: {model.C_:g}. Cues: {cues}.\n{out}: {summary}"

    finish(jsonable(document), as_json, text)


@app.command()
@runs_circuits
@takes(reading=TableOptions)
def match(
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
) -> None:
    """Match two keypoint files with a trained model."""
    from qfr.matching.graphs import KBGMw, read_keypoints

    if out:
        from qfr.studies.plots import plot_keypoints
        from qfr.studies.plots.figures import figure_format, new_axes, save_figure

        figure_format(out)
    matcher = KBGMw.load(model).set_params(solver=solver, **how.keywords)
    paths = first, second
    points = [read_keypoints(p, **k) for p, k in zip(paths, reading.each(paths), strict=True)]
    with progress_bars() as progress:
        matcher.set_params(solver_options={"candidates": candidates, "progress": progress})
        result = how.call(matcher.match, *points, export=export)
    if out:
        save_figure(plot_keypoints(points[0], points[1], result.value, new_axes(11, 5)), out)
    listing = f"Partner of each point, from 0 (-1 for none): {' '.join(map(str, result.value))}"
    finish(result.to_dict(), how.as_json, lambda: f"{listing}\n\n{compared(result, 'objective')}")
