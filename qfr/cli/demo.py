"""The whole protocol on the real faces that scikit-image bundles, as in the paper's figure 3."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from skimage.data import lfw_subset
from sklearn.base import clone

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count, as_seed
from qfr.execution.calls import resumable
from qfr.execution.device import is_noisy
from qfr.faces import FaceRecognizer, Identification
from qfr.imaging import GhostSetup
from qfr.result import Result, jsonable
from qfr.studies.plots import plot_divergences

MAX_PEOPLE = 12
# What each stage is, and the one number from it that stands for the rest.
_STAGES = {
    "encode": ("amplitude encoding", "first amplitude"),
    "qpca": ("QPCA", "largest eigenvalue"),
    "inv": ("HHL", "first entry of Y^-1"),
    "logdet": ("eigenvalue product", "log det Y"),
    "trace": ("QFT adder", "Tr(X Y^-1)"),
    "divergence": ("divergence", "D(X, Y)"),
}


@dataclass(frozen=True)
class Demo:
    """One run of the protocol: a ghost image of each enrolled face, and who it was taken for."""

    faces: np.ndarray
    ghosts: np.ndarray
    setup: GhostSetup
    recognizer: FaceRecognizer
    identification: Identification
    twin: Identification
    seed: int

    @property
    def passed(self) -> bool | None:
        return self.recognizer.checks_.passed

    @property
    def snr(self) -> list[float]:
        return [
            self.setup.measured_snr(*pair) for pair in zip(self.faces, self.ghosts, strict=True)
        ]

    def stages(self) -> list[dict[str, Any]]:
        """For each stage, a sample value beside its classical reference, and the worst error."""
        checks = self.recognizer.checks_
        rows = checks.summary()
        for row in rows:
            first = next(check for check in checks if check.name == row["name"])
            row["stage"], row["sample"] = _STAGES[row["name"]]
            row["quantum"], row["classical"] = _samples(first)
        return rows

    def to_dict(self) -> dict[str, Any]:
        extras = {
            "status": self.recognizer.checks_.status,
            "passed": self.passed,
            "reference": self.twin.names,
            "photons": self.setup.photons,
            "snr": self.snr,
            "seed": self.seed,
            "checks": self.stages(),
        }
        return self.identification.to_dict() | jsonable(extras)

    def figure(self) -> Figure:
        """Faces, ghost images and eigenfaces, beside the divergence matrix."""
        count = len(self.faces)
        people = self.identification.classes
        figure = Figure(figsize=(1.25 * count + 6, 5.6), layout="constrained")
        halves = figure.add_gridspec(1, 2, width_ratios=[1.25 * count, 6])
        left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        rows: dict[str, tuple[np.ndarray, Any]] = {
            "Enrolled faces": (self.faces, people),
            f"Ghost images, {self.setup.photons:,.0f} photons (SNR {np.mean(self.snr):.1f})": (
                self.ghosts,
                [f"named {name}" for name in self.identification.names],
            ),
            "Leading eigenfaces, from QPCA": (self.recognizer.eigenfaces_, range(1, count + 1)),
        }
        grid = left.add_gridspec(3, 1)
        for index, (title, row) in enumerate(rows.items()):
            panel = left.add_subfigure(grid[index])
            panel.suptitle(title)
            for axes, picture, caption in zip(panel.subplots(1, count), *row, strict=False):
                axes.imshow(picture, cmap="gray")
                axes.set(xticks=[], yticks=[], xlabel=str(caption))
        right.suptitle("Log-determinant divergence, from the circuits")
        axes = plot_divergences(self.identification, right.subplots())
        axes.set(yticks=range(count), yticklabels=people, ylabel="ghost image of", aspect="equal")
        return figure


@resumable
def run_demo(
    people: int | None = None,
    photons: float = 20_000,
    *,
    progress: Progress = silent,
    **execution: Any,
) -> Demo:
    """Enrol faces from Labeled Faces in the Wild, ghost-image each, and identify the results.

    `execution` takes the recognizer's `backend`, `shots` and `seed`. There are six `people` by
    default; on a noisy backend, two, at 4x4 pixels.
    """
    count, size = (2, 4) if is_noisy(execution.get("backend")) else (6, 25)
    faces = lfw_subset()[: as_count(count if people is None else people, "people", 2, MAX_PEOPLE)]
    names = [chr(ord("A") + index) for index in range(len(faces))]
    seed = as_seed(execution.pop("seed", None))
    setup = GhostSetup(photons, background=0.05 * photons, blur=0.4)
    seeds = np.random.default_rng(seed).integers(2**31, size=len(faces))
    ghosts = np.array([setup.acquire(*pair) for pair in zip(faces, seeds, strict=True)])
    recognizer = FaceRecognizer(size, photons, seed=seed, **execution)
    identification = recognizer.fit(faces, names, progress).identify(ghosts, progress)
    twin = clone(recognizer).set_params(classical=True).fit(faces, names).identify(ghosts)
    return Demo(faces, ghosts, setup, recognizer, identification, twin, seed)


def _samples(result: Result) -> tuple[float, float]:
    if result.name == "qpca":
        return result.value[0][-1], result.reference[0][-1]
    return result.value.flat[0], result.reference.flat[0]
