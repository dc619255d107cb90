"""`qfr graphs`: commands that learn to match sets of keypoints, and match them."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from qfr.cli.optimize import AssignmentSolver, Candidates, comparison_text
from qfr.cli.options import Execution, Export, FigurePath, Json, Seed, with_option_groups
from qfr.cli.output import finish, table
from qfr.cli.progress import DISPLAY
from qfr.cli.reading import TableOptions
from qfr.errors import about

graphs = Typer(help="Learn to match keypoint graphs, and match them.", rich_markup_mode=None)

Keypoints = Annotated[Path, Argument(help="x, y and perhaps z of each keypoint.")]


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
    for_first, for_second = reading.each([first, second])
    points = read_keypoints(first, **for_first), read_keypoints(second, **for_second)
    matcher.set_params(solver_options={"candidates": candidates, "progress": DISPLAY.report})
    result = how.call(matcher.match, *points, export=export)
    if out:
        from qfr.studies.plots import plot_keypoints
        from qfr.studies.plots.figures import new_axes, save_figure

        save_figure(plot_keypoints(*points, result.value, new_axes(11, 5)), out)
    listing = f"Partner of each point, from 0 (-1 for none): {' '.join(map(str, result.value))}"
    text = f"{listing}\n\n{comparison_text(result, 'objective')}"
    return finish(result.to_dict(), how.as_json, text)
