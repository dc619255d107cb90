"""What the twin should not name, and photographs: strangers, scenes and the detector."""

import time

import cv2
import numpy as np
from scipy.io import loadmat
from skimage import data as bundled
from skimage.transform import resize

import qfr
from benchmarks.common import benchmark, data
from benchmarks.faces import SETS, face_set, report, sets_at_hand, split_of
from qfr.faces import find_faces
from qfr.imaging.pictures import as_grey

SCENES = (
    "coffee",
    "chelsea",
    "rocket",
    "brick",
    "grass",
    "moon",
    "page",
    "clock",
    "cell",
    "retina",
)


@benchmark
def small_galleries():
    """the twin with 2 to 10 people, and one or five pictures of each, against all the others"""
    for name in sets_at_hand():
        for train in (5, 1):
            for people, count in ((2, 100), (3, 60), (5, 40), (10, 20)):
                rates = 100 * gallery_rates(*face_set(name), people, train, count)
                (own, strangers), errors = rates.mean(axis=0), rates.std(axis=0) / count**0.5
                print(
                    f"{name}, {people} people, {train} each: names {own:.1f}% ({errors[0]:.1f}) "
                    f"of their own, and {strangers:.1f}% ({errors[1]:.1f}) of strangers"
                )


def gallery_rates(images, labels, people, train, count, **options):
    """For `count` random galleries, the shares of their own people and of strangers named."""
    rates = []
    for seed in range(count):
        rng = np.random.default_rng([1, people, train, seed])
        chosen = rng.permutation(np.unique(labels))[:people]
        orders = [rng.permutation(np.flatnonzero(labels == one)) for one in chosen]
        known = np.concatenate([order[:train] for order in orders])
        own = np.concatenate([order[train : train + 15] for order in orders])
        strangers = rng.permutation(np.flatnonzero(~np.isin(labels, chosen)))[:80]
        recognizer = qfr.FaceRecognizer(classical=True, detect=False, seed=seed, **options)
        recognizer.fit(images[known], labels[known])
        found = recognizer.identify(images[[*own, *strangers]], photons=options.get("photons"))
        right = found.names[: len(own)] == labels[own]
        rates.append([right.mean(), found.known[len(own) :].mean()])
    return np.array(rates)


@benchmark(one_thread=True)
def portraits():
    """the detector on Willow's photographs, beside OpenCV's cascade alone"""
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt.xml")

    def alone(picture):
        scale = min(1, 480 / max(picture.shape))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        squares = sorted(cascade.detectMultiScale(small, 1.1, 5), key=lambda one: -one[2])
        return [square[[1, 0, 3, 2]] / scale for square in squares]

    paths = sorted(data("willow").glob("*/*.png"))
    for title, detector in {"qfr": find_faces, "OpenCV": alone}.items():
        start, found, others = time.process_time(), [], []
        for path in paths:
            boxes = detector(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
            if path.parent.name == "Face":
                centre = loadmat(path.with_suffix(".mat"))["pts_coord"].mean(axis=1)[::-1]
                inside = [(centre - box[:2] > 0) & (centre - box[:2] < box[2:]) for box in boxes]
                found.append(bool(boxes) and inside[0].all())
            elif boxes:
                others.append(path.stem)
        print(
            f"{title}: first box on the face in {sum(found)} of {len(found)} portraits, "
            f"{(time.process_time() - start) / len(paths):.3f} CPU s each; a box in {len(others)} "
            f"of {len(paths) - len(found)} others, {others}"
        )


@benchmark
def open_set():
    """the twin with half of the people left out as strangers"""
    for photons in (None, 3000):
        report(f"orl, photons {photons}", strangers=20, photons=photons, baselines=False)
    for name in sets_at_hand():
        if name == "orl":
            continue
        half = len(set(face_set(name)[1])) // 2
        report(name, name, strangers=half, splits=5, baselines=False)


@benchmark
def no_face():
    """the twin with 20 people of each set, on 1,000 pictures of no face"""
    pictures = no_faces(np.random.default_rng(1))
    for name in sets_at_hand():
        images, labels = face_set(name)
        known = split_of(name, 0)[0][: 20 * SETS[name]]
        recognizer = qfr.FaceRecognizer(classical=True, seed=0).fit(images[known], labels[known])
        # What `identify` would crop at every dose, cropped once.
        crops = [recognizer.gallery_.framing.place(picture).cut(picture) for picture in pictures]
        doses = (None, 150, 300, 1000, 3000, 30_000) if name == "orl" else (None, 1000)
        for photons in doses:
            named = recognizer.set_params(detect=False).identify(crops, photons=photons).known.sum()
            print(f"no face, {name}, photons {photons}: {named} of {len(pictures)} named")


def scenes():
    return [as_grey(getattr(bundled, name)(), name) / 255 for name in SCENES]


def no_faces(rng):
    """Noise, blanks, empty frames, scikit-image's non-faces, and crops of its scenes."""
    pictures = [*rng.random((100, 56, 46)), *rng.normal(5, 1, (100, 56, 46)).clip(0)]
    pictures += [np.full((56, 46), level) for level in rng.uniform(0.1, 1, 50)]
    pictures += [rng.poisson(level, (56, 46)) for level in 10 ** rng.uniform(-1.5, 2, 150)]
    pictures += [picture + 1e-6 for picture in bundled.lfw_subset()[100:]]
    for index, scene in enumerate(scenes() * 50):
        height = rng.integers(40, min(scene.shape))
        # One in five is large enough for faces to be looked for in it.
        shape = (56, 46) if index < 400 else (120, 150)
        top, left = rng.integers(np.subtract(scene.shape, height) + 1)
        pictures.append(resize(scene[top : top + height, left : left + height], shape) + 1e-6)
    return pictures


@benchmark
def photographs():
    """the twin on ORL faces pasted at random places and sizes on photographs"""
    images, labels = face_set("orl")
    known, asked = split_of("orl", 0)
    rng, grounds, pasted = np.random.default_rng(0), scenes()[:6], []
    for face in images[asked]:
        ground = grounds[rng.integers(len(grounds))].copy()
        height = int(rng.uniform(56, 240))
        patch = resize(face, (height, round(height * 92 / 112)))
        top, left = rng.integers(np.subtract(ground.shape, patch.shape))
        ground[top : top + height, left : left + patch.shape[1]] = patch
        pasted.append(ground)
    recognizer = qfr.FaceRecognizer(classical=True).fit(images[known], labels[known])
    for title, probes in {"as they are": images[asked], "pasted": pasted}.items():
        for detect in (True, False):
            found = recognizer.set_params(detect=detect).identify(probes)
            named = np.mean(found.names == labels[asked])
            nearest = np.mean(found.nearest == labels[asked])
            print(f"{title}, detect={detect}: {named:.1%} named, {nearest:.1%} nearest")
