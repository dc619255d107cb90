"""What `qfr demo` runs and draws: the whole protocol on real faces, as in the paper's figure 3.

`run_demo` enrols a few people and identifies a ghost image of each. The `Demo` that it returns
draws the figure, and `cli/demo.py` prints its tables.
"""

import math
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count, as_seed
from qfr.execution.device import is_noisy
from qfr.execution.submissions import resumable
from qfr.faces import FaceRecognizer, Identification
from qfr.faces.strangers.holdout import altered
from qfr.imaging import GhostSetup, resize
from qfr.linalg import encode
from qfr.result import jsonable
from qfr.studies import datasets
from qfr.studies.plots import plot_divergences, plot_photons, plot_pictures
from qfr.studies.plots.pictures import PICTURES_ACROSS

# More faces would not fit in the figure.
_MAX_PEOPLE = 12
#: The photons of the one probe that is identified without a camera. A thousandth as many would
#: find the name, but the check also needs the divergence to within 10%.
NO_CAMERA_PHOTONS = 10_000_000
#: On a noisy backend one whole face is loaded and read back, with about 100 shots to a pixel.
READ_BACK_SHOTS = 100_000
# By the name of its check: what to call each stage, and which of its numbers the table shows.
_STAGES = {
    "qpca": ("QPCA", "largest eigenvalue"),
    "logdet": ("eigenvalue product", "a log determinant"),
    "trace": ("QFT adder", "a trace"),
    "divergence": ("divergence", "D(X, Y)"),
    "recognition": ("all, against the twin", "D(X, Y)"),
}


class ReadBack(NamedTuple):
    """A picture that was loaded as amplitudes, and the intensities that the backend gave back."""

    picture: np.ndarray
    measured: np.ndarray

    @property
    def correlation(self) -> float:
        return float(np.corrcoef(self.measured.ravel(), self.picture.ravel())[0, 1])


@dataclass(frozen=True)
class Demo:
    """One run of the demonstration.

    Attributes:
        faces: One enrolled picture of each person.
        probes: What was ghost-imaged, in words.
        ghosts: A ghost image of each person.
        snr: The signal-to-noise ratio of each ghost image.
        recognizer: The gallery.
        identification: Whom the circuits took each ghost image for.
        twin: The same from the classical twin.
        no_camera: On ideal Aer, the first person identified from photons, with no image taken.
        read_back: Under noise instead, the first face loaded on qubits and measured.
    """

    faces: list[np.ndarray]
    probes: str
    ghosts: list[np.ndarray]
    snr: list[float]
    recognizer: FaceRecognizer
    identification: Identification
    twin: Identification
    no_camera: Identification | None
    read_back: ReadBack | None

    def stages(self) -> list[dict[str, Any]]:
        """For each stage, a sample value beside its classical reference, and the worst error."""
        checks = self.recognizer.checks_
        rows = [row for row in checks.summary() if row["name"] in _STAGES]
        for row in rows:
            first = next(check for check in checks if check.name == row["name"])
            value, reference = first.value, first.reference
            if first.name == "qpca":  # its value is the eigenvalues and the eigenvectors
                value, reference = value[0], reference[0]
            row["stage"], row["sample"] = _STAGES[row["name"]]
            row["quantum"], row["classical"] = value.flat[-1], reference.flat[-1]
        return rows

    def to_dict(self) -> dict[str, Any]:
        extras: dict[str, Any] = {
            "status": self.recognizer.status,
            "passed": self.recognizer.checks_.passed,
            "reference": self.twin.names,
            "probes": self.probes,
            "photons": self.recognizer.photons,
            "snr": self.snr,
            "seed": self.recognizer.seed,
            "checks": self.stages(),
            "no_camera": None,
            "read_back_correlation": None,
        }
        if self.read_back:
            extras["read_back_correlation"] = self.read_back.correlation
        if self.no_camera:
            extras["no_camera"] = self.no_camera.to_dict() | {"photons": NO_CAMERA_PHOTONS}
        return self.identification.to_dict() | jsonable(extras)

    def figure(self) -> Figure:
        """Faces, ghost images and the gallery's directions, beside the divergences."""
        count, found = len(self.faces), self.identification
        figure = Figure(figsize=(13, 6 if count <= PICTURES_ACROSS else 10), layout="constrained")
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=[7.5, 5.5])[0]
        top, middle, bottom = left.subplots(3)
        plot_pictures(self.faces, found.classes.tolist(), top).set_title("Enrolled faces")
        plot_pictures(self.ghosts, [f"named {name}" for name in found.names], middle)
        middle.set_title(f"Ghost images of {self.probes}, {self.recognizer.photons:,.0f} photons")
        plot_pictures(list(self.recognizer.eigenfaces_[:count]), range(1, count + 1), bottom)
        if self.recognizer.descriptor_ == "reduced":
            bottom.set_title("Where these people differ, from the classical whitening")
        else:
            bottom.set_title("How a face varies, from QPCA")
        upper, lower = right.subplots(2, height_ratios=[2, 1])
        plot_divergences(found, upper).set_title("Log-determinant divergence, from the circuits")
        upper.set(yticks=range(count), yticklabels=found.classes, ylabel="ghost image of")
        if self.no_camera:
            plot_photons(self.no_camera, axes=lower)
            lower.set_title(f"No camera: whom {found.classes[0]}'s photons tested after the vote")
        if self.read_back:
            captions = ["the picture", f"correlation {self.read_back.correlation:.2f}"]
            plot_pictures(self.read_back, captions, lower)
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
    count = 6 if people is None else as_count(people, "people", 2, _MAX_PEOPLE)
    seed = as_seed(seed)
    rng = np.random.default_rng(seed)
    if datasets.find("orl"):
        orl = datasets.faces("orl", count)
        by_person: dict[str, list[np.ndarray]] = {}
        for label, picture in zip(orl.labels, orl.images, strict=True):
            by_person.setdefault(label, []).append(picture)
        enrolled = [own[:3] for own in by_person.values()]
        objects = [resize(own[-1], 56, 46) for own in by_person.values()]  # half of ORL's size
        probes = "pictures that were not enrolled"
    else:
        bundled = datasets.faces(people=count).images[::2]  # each is listed twice
        enrolled = [[face] for face in bundled]
        objects = [altered(face.ravel(), rng, reach=0.4).reshape(face.shape) for face in bundled]
        probes = "moved and relit copies"
    setup = GhostSetup(photons, background=0.01 * photons, blur=0.4)
    ghosts = [setup.acquire(picture, int(rng.integers(2**31))) for picture in objects]
    snr = list(map(setup.measured_snr, objects, ghosts))
    recognizer = FaceRecognizer(photons=photons, backend=backend, shots=shots, seed=seed)
    labels = np.repeat(list(ascii_uppercase[:count]), [len(own) for own in enrolled])
    recognizer.fit([picture for own in enrolled for picture in own], labels, progress)
    faces = [own[0] for own in enrolled]
    # Every probe shows an enrolled person, so an infinite threshold rules out "unknown".
    no_camera = read_back = None
    if is_noisy(backend):
        picture = resize(faces[0], recognizer.size, recognizer.size)
        run: dict[str, Any] = {"backend": backend, "shots": READ_BACK_SHOTS, "seed": seed}
        # Half of `tol` goes on saving gates, and an error of 0.07 is a fidelity of 0.995.
        amplitudes = encode(np.sqrt(picture), tol=0.14, check=False, **run).value
        read_back = ReadBack(picture, amplitudes.reshape(picture.shape) ** 2)
    else:
        no_camera = recognizer.identify(
            objects[:1], progress, photons=NO_CAMERA_PHOTONS, camera=False, threshold=math.inf
        )
    found = recognizer.identify(ghosts, progress, threshold=math.inf)
    twin = recognizer.twin().identify(ghosts, threshold=math.inf)
    return Demo(faces, probes, ghosts, snr, recognizer, found, twin, no_camera, read_back)
