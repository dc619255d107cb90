"""Commands for acquiring and reconstructing pictures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr.cli.options import Json, Seed
from qfr.cli.output import finish
from qfr.cli.reading import CameraOptions, TableOptions, parse_shape
from qfr.errors import InputError, about
from qfr.io.notes import note

Out = Annotated[Path, Option(help="The picture to write: .npy, .png, .tif or .pgm.")]


def ghost(
    picture: Path,
    out: Out,
    photons: Annotated[float | None, Option(help="Expected counts from the object.")] = None,
    dose: Annotated[float | None, Option(help="Photons on the object, not --photons.")] = None,
    method: Annotated[str, Option(help="ghost, direct or interaction-free.")] = "ghost",
    efficiency: Annotated[float, Option(help="The camera's efficiency, with --dose.")] = 1.0,
    trigger: Annotated[float, Option(help="The trigger detector's efficiency.")] = 1.0,
    background: Annotated[float, Option(help="Stray counts with the camera open.")] = 0.0,
    gate: Annotated[float, Option(help="Share of the time that the camera is open.")] = 1.0,
    blur: Annotated[float, Option(help="Pair correlation width, in pixels.")] = 0.0,
    seed: Seed = None,
    as_json: Json = False,
    *,
    reading: TableOptions,
) -> int:
    """Take a ghost image of a picture."""
    from qfr._util.validation import as_seed
    from qfr.imaging import GhostSetup, read_image, write_image
    from qfr.result import jsonable

    setup = GhostSetup(photons, dose, efficiency, background, blur, trigger, gate, method)
    image, seed = read_image(picture, **reading.keywords), as_seed(seed)
    with about(picture):
        counts = setup.acquire(image, seed)
    write_image(out, setup.picture(counts))
    snr, predicted = setup.measured_snr(image, counts), setup.predicted_snr(image)
    document = {"out": str(out), "shape": image.shape, "coincidences": counts.sum(), "seed": seed}
    return finish(
        jsonable(document | {"snr": snr, "predicted_snr": predicted}),
        as_json,
        f"{out}: {counts.sum():,} counts, SNR {snr:.2f} (predicted {predicted:.2f})",
    )


def frames(
    source: Annotated[Path, Argument(help="A stack, a folder of frames, or a list of events.")],
    out: Out,
    as_json: Json = False,
    *,
    camera: CameraOptions,
) -> int:
    """Add up a camera's frames or events into one picture."""
    from qfr.io.pictures.writer import picture_format

    picture_format(out)  # refuses a bad destination before the work
    return _save(camera.read(source), out, as_json)


def reconstruct(
    buckets: Annotated[Path, Argument(help="One signal for each pattern: a table or an array.")],
    out: Out,
    patterns: Annotated[
        Path | None,
        Option(help="One pattern to a row, a stack, or a folder. Default: a whole Hadamard scan."),
    ] = None,
    method: Annotated[
        str | None,
        Option(help="hadamard, compressive, least-squares, differential, correlation or haar."),
    ] = None,
    order: Annotated[
        str | None,
        Option(help="Of a scan with no patterns: natural, sequency, dyadic or sequency-1d."),
    ] = None,
    levels: Annotated[int | None, Option(help="The depth of a Haar scan.")] = None,
    shape: Annotated[str | None, Option(help="HEIGHTxWIDTH, if the picture is not square.")] = None,
    signed: Annotated[bool, Option("--signed", help="Keep negative values.")] = False,
    as_json: Json = False,
    *,
    reading: TableOptions,
) -> int:
    """Rebuild a picture from single-pixel measurements."""
    from qfr.imaging.single_pixel import reconstruct_haar, reconstruct_in_order
    from qfr.io.arrays import is_square, read_matrix
    from qfr.io.pictures.writer import picture_format
    from qfr.io.scans import read_scan, read_whole_scan

    picture_format(out)  # refuses a bad destination before the work
    if method == "haar" or levels is not None:
        if levels is None or patterns or shape or order or method not in (None, "haar"):
            raise InputError(
                "a Haar scan takes --levels, and no --patterns, --shape, --order or other --method"
            )
        coefficients = read_matrix(buckets, fits=is_square, **reading.keywords)
        with about(buckets):
            picture = reconstruct_haar(coefficients, levels, signed=signed)
        return _save(picture, out, as_json, order=None)
    if patterns:
        stack, signals = read_scan(buckets, patterns, *reading.each([buckets, patterns]))
    else:
        stack, signals = None, read_whole_scan(buckets, reading.keywords)
    with about(buckets):
        sides = parse_shape(shape)
        picture, order = reconstruct_in_order(stack, signals, method, sides, order, signed)
    if order:
        note(f"a Hadamard scan in {order} order")
    return _save(picture, out, as_json, order=order)


def _save(picture: Any, out: Path, as_json: bool, **details: Any) -> int:
    from qfr.imaging import write_image

    write_image(out, picture)
    document = {"out": str(out), "shape": picture.shape} | details
    return finish(document, as_json, f"{out}: {picture.shape[0]} by {picture.shape[1]} pixels")
