"""The whole protocol on real faces, as in the paper's figure 3."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count, as_seed
from qfr.checks import Checks
from qfr.cli.output import CHECK_COLUMNS, shortcut_lines, table, verdict
from qfr.execution.calls import resumable
from qfr.execution.device import is_noisy
from qfr.faces import FaceRecognizer, Identification
from qfr.faces.strangers.holdout import altered
from qfr.imaging import GhostSetup, resize
from qfr.linalg import encode
from qfr.result import Result, jsonable
from qfr.studies import datasets
from qfr.studies.plots import plot_divergences, plot_photons, plot_pictures

MAX_PEOPLE = 12
#: The photons of the one probe that is named without a camera. The name takes a thousandth as
#: many, but the check also needs its divergence within 10%.
ROUTE_PHOTONS = 10_000_000
#: On a noisy backend one face is loaded whole, at fidelity 0.995, and read back from these shots.
READ_BACK_SHOTS, _READ_BACK_TOL = 100_000, 0.14
_PEOPLE, _SIZE, _ENROLLED_EACH = 6, 32, 3
# What each stage is, and the one number from it that stands for the rest.
_STAGES = {
    "qpca": ("QPCA", "largest eigenvalue"),
    "logdet": ("eigenvalue product", "a log determinant"),
    "trace": ("QFT adder", "a trace"),
    "divergence": ("divergence", "D(X, Y)"),
    "recognition": ("all, against the twin", "D(X, Y)"),
}


@dataclass(frozen=True)
class Demo:
    """One run: a ghost image of each person, and who it was taken for.

    On ideal Aer, `route` is one probe with no camera. Under noise, `read_back` is the first face's
    intensity as it came back from the backend.
    """

    faces: list[np.ndarray]
    objects: list[np.ndarray]
    ghosts: list[np.ndarray]
    new: bool
    setup: GhostSetup
    recognizer: FaceRecognizer
    identification: Identification
    twin: Identification
    route: Identification | None
    read_back: np.ndarray | None
    seed: int

    @property
    def passed(self) -> bool | None:
        return self.recognizer.checks_.passed

    @property
    def snr(self) -> list[float]:
        pairs = zip(self.objects, self.ghosts, strict=True)
        return [self.setup.measured_snr(*pair) for pair in pairs]

    @property
    def probes(self) -> str:
        return "pictures that were not enrolled" if self.new else "moved and relit copies"

    @property
    def correlation(self) -> float | None:
        """Of `read_back` with the picture that was loaded."""
        if self.read_back is None:
            return None
        return float(np.corrcoef(self.read_back.ravel(), _loaded(self.faces).ravel())[0, 1])

    def stages(self) -> list[dict[str, Any]]:
        """For each stage, a sample value beside its classical reference, and the worst error."""
        checks = self.recognizer.checks_
        rows = [row for row in checks.summary() if row["name"] in _STAGES]
        for row in rows:
            first = next(check for check in checks if check.name == row["name"])
            row["stage"], row["sample"] = _STAGES[row["name"]]
            row["quantum"], row["classical"] = _samples(first)
        return rows

    def to_dict(self) -> dict[str, Any]:
        extras = {
            "status": self.recognizer.status,
            "passed": self.passed,
            "reference": self.twin.names,
            "probes": self.probes,
            "photons": self.setup.photons,
            "snr": self.snr,
            "seed": self.seed,
            "checks": self.stages(),
            "no_camera": self.route.to_dict() | {"photons": ROUTE_PHOTONS} if self.route else None,
            "read_back_correlation": self.correlation,
        }
        return self.identification.to_dict() | jsonable(extras)

    def __str__(self) -> str:
        stages = (
            [s["stage"], s["sample"], f"{s['quantum']:.6g}", f"{s['classical']:.6g}", *verdict(s)]
            for s in self.stages()
        )
        found = self.identification
        snr = [f"{ratio:.1f}" for ratio in self.snr]
        columns: dict[str, Any] = {
            "ghost image of": found.classes,
            "SNR": snr,
            "quantum": found.names,
            "classical": self.twin.names,
            "divergence": [f"{row.min():.3f}" for row in found.divergences],
        }
        if (errors := found.lead_stderr) is not None:
            pairs = zip(found.leads, errors, strict=True)
            columns["lead"] = [f"{lead:.2f} +- {error:.2f}" for lead, error in pairs]
            columns["check"] = found.verdicts
        lines = [
            f"{sum(found.names == found.classes)} of {len(snr)} named rightly, from {self.probes}."
        ]
        if self.route:
            lines.append(
                f"With no camera, {ROUTE_PHOTONS:,} photons from {found.classes[0]} went straight "
                f"into the circuits, one to a shot, and named {self.route.names[0]} "
                f"(check {self.route.status})."
            )
            lines += [f"Shortcut in that run: {name}." for name in self.route.checks.shortcuts]
        if self.read_back is not None:
            lines += [
                "Enrolment ran on ideal Aer. A classical whitening made each probe a state of five "
                "qubits, and does most of the work; the backend then measured the divergences.",
                f"{found.classes[0]}'s whole face, loaded on 10 qubits and read back from "
                f"{READ_BACK_SHOTS:,} shots, has a correlation of {self.correlation:.2f} with the "
                "picture.",
            ]
        lines += shortcut_lines(Checks([*self.recognizer.checks_, *found.checks]).summary())
        return "\n\n".join(
            [
                table(["stage", "for example", "quantum", "classical", *CHECK_COLUMNS], stages),
                table(list(columns), zip(*columns.values(), strict=True)),
                "\n".join(lines),
            ]
        )

    def figure(self) -> Figure:
        """Faces, ghost images and the gallery's directions, beside the divergences."""
        count, found = len(self.faces), self.identification
        width = max(1.25 * count, 5)
        figure = Figure(figsize=(width + 5.5, 6), layout="constrained")
        halves = figure.add_gridspec(1, 2, width_ratios=[width, 5.5])
        left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        directions = "How a face varies, from QPCA"
        if self.recognizer.descriptor_ == "reduced":
            directions = "Where these people differ, from the classical whitening"
        rows: dict[str, tuple[Any, Any]] = {
            "Enrolled faces": (self.faces, found.classes),
            f"Ghost images of {self.probes}, {self.setup.photons:,.0f} photons": (
                self.ghosts,
                [f"named {name}" for name in found.names],
            ),
            directions: (
                self.recognizer.eigenfaces_,
                range(1, count + 1),
            ),
        }
        strips = left.add_gridspec(3, 1)
        for index, (title, row) in enumerate(rows.items()):
            panel = left.add_subfigure(strips[index])
            panel.suptitle(title)
            grid = panel.add_gridspec(1, count)
            for place, picture, caption in zip(range(count), *row, strict=False):
                axes = panel.add_subplot(grid[place])
                axes.imshow(picture, cmap="gray")
                axes.set(xticks=[], yticks=[], xlabel=str(caption))
        upper, lower = right.subplots(2, height_ratios=[2, 1])
        axes = plot_divergences(found, upper)
        axes.set(yticks=range(count), yticklabels=found.classes, ylabel="ghost image of")
        axes.set_title("Log-determinant divergence, from the circuits")
        if self.route:
            title = f"No camera: whom {found.classes[0]}'s photons tested after the vote"
            plot_photons(self.route, axes=lower).set_title(title)
        if self.read_back is not None:
            captions = ["the picture", f"correlation {self.correlation:.2f}"]
            plot_pictures([_loaded(self.faces), self.read_back], captions, lower)
            lower.set_title(f"A whole face, read back from {READ_BACK_SHOTS:,} noisy shots")
        return figure


@resumable
def run_demo(
    people: int | None = None,
    photons: float = 20_000,
    *,
    progress: Progress = silent,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
) -> Demo:
    """Enrol some people, ghost-image another picture of each, and identify the results.

    The faces are ORL's if QFR_DATA has them. Otherwise they are scikit-image's, which has one
    picture of each person, so the probes are altered copies.
    """
    count = as_count(_PEOPLE if people is None else people, "people", 2, MAX_PEOPLE)
    seed = as_seed(seed)
    rng, name = np.random.default_rng(seed), datasets.best("orl")
    found, new = datasets.faces(name, count), name != datasets.BUNDLED
    step, each = len(found.images) // count, _ENROLLED_EACH if new else 1
    enrolled = [found.images[step * one + index] for one in range(count) for index in range(each)]
    if new:
        objects = [resize(picture, 56, 46) for picture in found.images[step - 1 :: step]]
    else:
        objects = [altered(face.ravel(), rng, 0.4).reshape(face.shape) for face in enrolled]
    setup = GhostSetup(photons, background=0.01 * photons, blur=0.4)
    ghosts = [setup.acquire(picture, int(rng.integers(2**31))) for picture in objects]
    recognizer = FaceRecognizer(_SIZE, photons, backend=backend, shots=shots, seed=seed)
    recognizer.fit(
        enrolled, np.repeat([chr(ord("A") + one) for one in range(count)], each), progress
    )
    route = read_back = None
    if is_noisy(backend):
        amplitudes = np.sqrt(_loaded(enrolled))
        run: dict[str, Any] = {"backend": backend, "shots": READ_BACK_SHOTS, "seed": seed}
        read = encode(amplitudes, tol=_READ_BACK_TOL, check=False, **run)
        read_back = read.value.reshape(amplitudes.shape) ** 2
    else:
        light: dict[str, Any] = {"photons": ROUTE_PHOTONS, "camera": False, "threshold": math.inf}
        route = recognizer.identify(objects[:1], progress, **light)
    identification = recognizer.identify(ghosts, progress, threshold=math.inf)
    twin = recognizer.twin().identify(ghosts, threshold=math.inf)
    pictures = enrolled[::each], objects, ghosts
    return Demo(*pictures, new, setup, recognizer, identification, twin, route, read_back, seed)


def _loaded(faces: list[np.ndarray]) -> np.ndarray:
    return resize(faces[0], _SIZE, _SIZE)


def _samples(result: Result) -> tuple[float, float]:
    if result.name == "qpca":
        return result.value[0][-1], result.reference[0][-1]
    return result.value.flat[-1], result.reference.flat[-1]
