"""Image matching beside OpenCV's SIFT with RANSAC."""

import io
from functools import cache
from itertools import combinations

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data as bundled

import qfr
from benchmarks.common import benchmark, data, timed
from qfr.imaging.pictures import as_grey
from tests.photographs import bend, correct, projective, turn, warped


def scenes():
    return sorted(folder.name for folder in data("oxford").iterdir() if folder.is_dir())


@cache
def photograph(scene, index):
    return qfr.read_image(data("oxford") / scene / f"img{index}.png")


def oxford_pairs():
    for scene in scenes():
        for index in range(2, 7):
            truth = projective(np.loadtxt(data("oxford") / scene / f"H1to{index}p"))
            yield f"{scene} 1-{index}", photograph(scene, 1), photograph(scene, index), truth


def ransac(first, second):
    """1,000 SIFT points, RootSIFT, the ratio test at 0.8, and a homography within 5 pixels."""
    sift, found = cv2.SIFT.create(1000), []
    for picture in (first, second):
        points, features = sift.detectAndCompute((picture * 255).astype(np.uint8), None)
        found += [np.array([p.pt for p in points]), np.sqrt(features / features.sum(1)[:, None])]
    nearest = cv2.BFMatcher().knnMatch(found[1], found[3], k=2)
    good = [best for best, rival in nearest if best.distance < 0.8 * rival.distance]
    rows = np.array([[*found[0][m.queryIdx], *found[2][m.trainIdx]] for m in good]).reshape(-1, 4)
    if len(rows) < 4:
        return rows[:0]
    return rows[cv2.findHomography(rows[:, :2], rows[:, 2:], cv2.RANSAC, 5.0)[1].ravel() > 0]


METHODS = {
    "gabor": lambda a, b: qfr.match_images(a, b, descriptor="gabor", seed=0).value,
    "sift": lambda a, b: qfr.match_images(a, b, descriptor="sift", seed=0).value,
    "RANSAC": ransac,
}


def compare(pairs, direction):
    totals = {method: [] for method in METHODS}
    for title, first, second, truth in pairs:
        cells = []
        for method, match in METHODS.items():
            rows, seconds = timed(match, first, second)
            right = correct(rows, **{direction: truth})
            totals[method].append([len(rows) >= 10 and right.mean() >= 0.8, right.sum(), seconds])
            cells.append(f"{method} {right.sum()}/{len(rows)} in {seconds:.1f} s")
        print(f"{title}:", ", ".join(cells))
    for method, rows in totals.items():
        solved, right, seconds = np.array(rows).T
        ratios = right / np.maximum(np.array(totals["RANSAC"])[:, 1], 1)
        print(
            f"{method}: solves {solved.sum():.0f} of {len(rows)}, {right.sum():.0f} correct, at "
            f"least {ratios.min():.1f}x RANSAC's; median {np.median(seconds):.1f} s, most "
            f"{seconds.max():.1f} s"
        )


@benchmark
def oxford():
    """the Oxford pairs, with both descriptors"""
    compare(oxford_pairs(), "forward")


@benchmark
def bent():
    """smoothly bent copies of the Oxford photographs"""
    pictures = {scene: photograph(scene, 1) for scene in scenes()}
    maps = [
        (name, size, bend(p.shape, size)) for name, p in pictures.items() for size in (0.01, 0.04)
    ]
    pairs = ((f"{n} by {s:.0%}", pictures[n], warped(pictures[n], m), m) for n, s, m in maps)
    compare(pairs, "backward")


@benchmark
def other_scenes():
    """scikit-image's pictures: turned and zoomed, slanted, or blurred and compressed"""

    def pairs():
        for name in ("grass", "brick", "coffee", "rocket"):
            picture = as_grey(getattr(bundled, name)(), name) / 255
            maps = {
                "turned": turn(picture.shape, 140, 2.5),
                "slanted": turn(picture.shape, 20, 1, 2.5),
            }
            for change, source_of in maps.items():
                yield f"{name} {change}", picture, warped(picture, source_of), source_of
            file = io.BytesIO()
            Image.fromarray((gaussian_filter(picture, 1.5) * 255).astype(np.uint8)).save(
                file, "JPEG", quality=5
            )
            yield f"{name} compressed", picture, np.asarray(Image.open(file)) / 255, lambda at: at

    compare(pairs(), "backward")


@benchmark
def strangers():
    """pictures of different Oxford scenes"""
    results = [
        qfr.match_images(photograph(one, i), photograph(other, j), seed=0)
        for one, other in combinations(scenes(), 2)
        for i, j in ((1, 1), (3, 6), (6, 2))
    ]
    most = max(len(result.value) for result in results)
    wrong = sum(result.details["same_object"] for result in results)
    print(f"{wrong} of {len(results)} called the same; most matches {most}")
