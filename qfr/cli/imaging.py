"""Commands for acquiring and reconstructing pictures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qfr.cli.options import Json, Seed
from qfr.cli.output import finish
from qfr.errors import about

Out = Annotated[Path, Option(help="The picture to write: .npy, .png, .tif or .pgm.")]


def ghost(
    picture: Path,
    out: Out,
    photons: Annotated[float | None, Option(help="Expected counts from the object.")] = None,
    dose: Annotated[float | None, Option(help="Photons on the object, instead.")] = None,
    method: Annotated[str, Option(help="ghost, direct or interaction-free.")] = "ghost",
    efficiency: Annotated[float, Option(help="The camera's; acts on --dose.")] = 1.0,
    trigger: Annotated[float, Option(help="The trigger detector's efficiency.")] = 1.0,
    background: Annotated[float, Option(help="Stray counts with the camera open.")] = 0.0,
    gate: Annotated[float, Option(help="Share of the time that triggering opens it.")] = 1.0,
    blur: Annotated[float, Option(help="Pair correlation width, in pixels.")] = 0.0,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Take a ghost image of a picture."""
    from qfr._util.validation import as_seed
    from qfr.imaging import GhostSetup, read_image, write_image
    from qfr.result import jsonable

    setup = GhostSetup(photons, dose, efficiency, background, blur, trigger, gate, method)
    image, seed = read_image(picture), as_seed(seed)
    with about(picture):
        counts = setup.acquire(image, seed)
    write_image(out, setup.picture(counts))
    snr, predicted = setup.measured_snr(image, counts), setup.predicted_snr(image)
    document = {"out": str(out), "shape": image.shape, "coincidences": counts.sum(), "seed": seed}
    finish(
        jsonable(document | {"snr": snr, "predicted_snr": predicted}),
        as_json,
        lambda: f"{out}: {counts.sum():,} counts, SNR {snr:.2f} (predicted {predicted:.2f})",
    )


def reconstruct(
    buckets: Annotated[Path, Argument(help="One signal for each pattern: a table or .npy.")],
    out: Out,
    patterns: Annotated[
        Path | None, Option(help="One pattern to a row, or a .npy stack. Default: Sylvester's.")
    ] = None,
    method: Annotated[str | None, Option(help="correlation, differential or hadamard.")] = None,
    as_json: Json = False,
) -> None:
    """Rebuild a picture from single-pixel measurements."""
    from qfr import imaging
    from qfr.io.arrays import read_matrix

    signals, shown = read_matrix(buckets, column=True), read_matrix(patterns) if patterns else None
    with about(buckets):
        picture = imaging.reconstruct(shown, signals, method)
    imaging.write_image(out, picture)
    document = {"out": str(out), "shape": picture.shape}
    finish(document, as_json, lambda: "{}: {} by {} pixels".format(out, *picture.shape))


COMMANDS = (ghost, reconstruct)
