"""Image matching, beside other filters on the same candidates and beside OpenCV's whole pipeline.

Solved means at least 10 matches, 80% of them right; for a scene with depth, that an epipolar
geometry fitted to them is within 3 pixels of the true points. Seconds are the processor's.
"""

import io
import time
import warnings
from collections import defaultdict
from functools import cache
from itertools import combinations, cycle

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data as bundled

import qfr
from benchmarks.common import benchmark, data
from qfr.imaging.pictures import as_grey
from qfr.optimize.restarts import distinct_sets
from tests.photographs import (
    bend,
    correct,
    epipolar_error,
    on_object,
    posters_in_depth,
    projective,
    steep_view,
    turn,
    warped,
)


def cpu_timed(function, *arguments, **keywords):
    """The return value, and the processor's seconds, which other programs hardly disturb."""
    start = time.process_time()
    value = function(*arguments, **keywords)
    return value, time.process_time() - start


def scenes():
    return sorted(folder.name for folder in data("oxford").iterdir() if folder.is_dir())


@cache
def photograph(scene, index):
    return qfr.read_image(data("oxford") / scene / f"img{index}.png")


@cache
def sample(name):
    return as_grey(getattr(bundled, name)(), name) / 255


def oxford_pairs(indices=range(2, 7)):
    for scene in scenes():
        for index in indices:
            truth = projective(np.loadtxt(data("oxford") / scene / f"H1to{index}p"))
            yield f"{scene} 1-{index}", photograph(scene, 1), photograph(scene, index), truth


def extreme_pairs():
    for path in sorted(data("extreme_views").glob("*_H.txt")):
        name = path.name.removesuffix("_H.txt")
        first, second = (qfr.read_image(path.with_name(f"{name}{side}.png")) for side in "AB")
        yield name, first, second, projective(np.loadtxt(path))


def opencv_candidates(first, second, detector, pixels=np.inf):
    """The ratio test at 0.8, on copies of at most `pixels` pixels. SIFT is taken as RootSIFT."""
    binary, places, features = detector.defaultNorm() == cv2.NORM_HAMMING, [], []
    for picture in (first, second):
        grey = picture if picture.dtype == np.uint8 else (picture * 255).astype(np.uint8)
        zoom = min(1, np.sqrt(pixels / grey.size))
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        points, rows = detector.detectAndCompute(grey, None)
        places.append((cv2.KeyPoint.convert(points) + 0.5) / zoom - 0.5)
        features.append(rows if binary else np.sqrt(rows / rows.sum(axis=1, keepdims=True)))
    nearest = cv2.BFMatcher(detector.defaultNorm()).knnMatch(*features, k=2)
    good = [(m.queryIdx, m.trainIdx) for m, rival in nearest if m.distance < 0.8 * rival.distance]
    left, right = np.array(good, int).reshape(-1, 2).T
    return np.hstack([places[0][left], places[1][right]]).astype(float)


def ransac(first, second, pixels=np.inf):
    """1,000 SIFT points, and a homography within 5 pixels."""
    return inliers(opencv_candidates(first, second, cv2.SIFT.create(1000), pixels), cv2.RANSAC, 5.0)


def inliers(rows, method=cv2.USAC_MAGSAC, pixels=3.0, **limits):
    """The rows x1, y1, x2, y2 that fit a robust homography to within `pixels`."""
    if len(rows) < 4:
        return rows[:0]
    mask = cv2.findHomography(rows[:, :2], rows[:, 2:], method, pixels, **limits)[1]
    return rows[:0] if mask is None else rows[mask.ravel() > 0]


def matched(first, second, **options):
    """A match and its seconds. The tables count the checks that did not pass."""
    with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
        return cpu_timed(qfr.match_images, first, second, seed=0, **options)


def filters(match):
    """Each filter's answer, on the candidates that qfr's solver was given.

    "restarts" is qfr with the circuits taken out: greedy search from 30 starts, on the same graph.
    """
    rows = match.graph.candidates.coordinates
    return {
        "qfr": match.value,
        "MAGSAC++": inliers(rows, maxIters=100_000),
        "greedy": rows[match.graph.problem().greedy()],
        "restarts": rows[next(iter(distinct_sets(match.graph.adjacency, 1)), [])],
        "no filter": rows,
    }


def compare(pairs, direction="forward", within=5, **options):
    """Score qfr on circuits beside the other filters, and return its matches by their titles.

    A pair's true map goes "forward", from the first picture to the second, or "backward". A match
    is right if that map misses it by at most `within` pixels.
    """
    scores, facts, matches = defaultdict(list), [], {}
    for title, first, second, truth in pairs:
        match, seconds = matched(first, second, **options)
        matches[title], answers = match.value, filters(match)
        # The conflict graph finds the guides, so MAGSAC++ alone would have no guided search.
        unguided = answers
        if match.details["guided"]:
            unguided = filters(matched(first, second, guided=False, **options)[0])
        answers |= {f"{name} unguided": unguided[name] for name in ("qfr", "MAGSAC++")}
        answers["OpenCV alone"] = ransac(first, second)
        for method, answer in answers.items():
            right = correct(answer, **{direction: truth}, within=within)
            scores[method].append([right.sum(), len(answer)])
        details, (right, size) = match.details, scores["qfr"][-1]
        same, undecided = details["same_object"], details["undecided_matches"]
        misled = same and 2 * right < size
        facts.append([same, misled, match.passed, undecided, seconds])
        cells = ", ".join("{} {}/{}".format(name, *found[-1]) for name, found in scores.items())
        guided = ", guided" if details["guided"] else ""
        print(
            f"{title}: {cells}; level {details['level']}{guided}, "
            f"1e{details['log10_false_alarms']:.0f} false alarms, {undecided} undecided, "
            f"{match.status}, {seconds:.1f} s"
        )
    for method, found in scores.items():
        right, size = np.array(found).T
        solved = np.sum((size >= 10) & (right >= 0.8 * size))
        print(f"{method}: solves {solved} of {len(found)}; {right.sum()} right of {size.sum()}")
    same, misled, passed, undecided, seconds = np.array(facts).T
    print(
        f"qfr: {same.sum():.0f} called the same, {misled.sum():.0f} on mostly wrong matches; "
        f"{passed.sum():.0f} checks passed; the reductions leave {undecided.sum():.0f} matches "
        f"undecided, on {np.count_nonzero(undecided)} pairs; "
        f"median {np.median(seconds):.2f} s, most {seconds.max():.1f} s"
    )
    return matches


@benchmark(one_thread=True)
def oxford():
    """the Oxford pairs"""
    compare(oxford_pairs())


@benchmark(one_thread=True)
def oxford_variants():
    """the Oxford pairs with Gabor descriptors, and with the paper's candidates and consistency"""
    compare(oxford_pairs(), descriptor="gabor")
    compare(oxford_pairs(), ranking="paper", consistency="paper", tilts=0, guided=False)


@benchmark(one_thread=True)
def extreme_views():
    """the Extreme View pairs; right is within 10 pixels"""
    for name, rows in compare(extreme_pairs(), within=10).items():
        # The truth is fitted to the published matches, and may not hold far from them.
        published = np.loadtxt(data("extreme_views") / f"{name}_pts.txt", usecols=(0, 1, 2, 3, -1))
        published = published[published[:, 4] == 1, :4]
        own = projective(cv2.findHomography(rows[:, :2], rows[:, 2:], cv2.USAC_MAGSAC, 10.0)[0])
        ours, theirs = (correct(these, own, within=10) for these in (rows, published))
        print(
            f"{name}: a homography of qfr's matches fits {ours.sum()} of those {len(ours)}, and "
            f"{theirs.sum()} of the {len(theirs)} published"
        )


@benchmark(one_thread=True)
def steep_posters():
    """scikit-image's pictures as posters, seen steeply from two sides; right is within 10 pixels"""
    names = "camera", "immunohistochemistry", "coins", "cat", "astronaut", "coffee", "rocket"
    tilts = (1, 8), (2, 8), (4, 5), (6, 6), (7, 8), (1, 11), (5, 9)
    walls = cycle(cv2.resize(photograph(scene, 1), (800, 600)) for scene in scenes())
    rng = np.random.default_rng(1)

    def pairs():
        for name, (one, other) in zip(names, tilts, strict=True):
            direction = rng.uniform(0, 180)
            first, into = steep_view(sample(name), next(walls), one, direction, rng)
            second, onto = steep_view(sample(name), next(walls), other, direction + 90, rng, 0.9)
            yield f"{name} {one} by {other}", first, second, projective(onto @ np.linalg.inv(into))

    compare(pairs(), within=10)


@benchmark(one_thread=True)
def bent():
    """smoothly bent copies of the Oxford photographs"""
    pictures = {scene: photograph(scene, 1) for scene in scenes()}
    maps = [
        (name, size, bend(p.shape, size)) for name, p in pictures.items() for size in (0.01, 0.04)
    ]
    pairs = ((f"{n} by {s:.0%}", pictures[n], warped(pictures[n], m), m) for n, s, m in maps)
    compare(pairs, "backward")


@benchmark(one_thread=True)
def other_scenes():
    """scikit-image's pictures: turned and zoomed, slanted, or blurred and compressed"""

    def pairs():
        for name in ("grass", "brick", "coffee", "rocket"):
            picture = sample(name)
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


@benchmark(one_thread=True)
def strangers():
    """pictures of different scenes, some with lettering, windows or a regular pattern"""
    pairs = [
        (photograph(one, i), photograph(other, 7 - i))
        for (one, other), i in zip(combinations(scenes(), 2), cycle((1, 3, 6)))
    ]
    _, firsts, seconds, _ = zip(*extreme_pairs(), strict=True)
    pairs += zip(firsts, seconds[2:] + seconds[:2], strict=True)
    alike = ("page", "text"), ("brick", "checkerboard"), ("grass", "gravel")
    pairs += [(sample(one), sample(other)) for one, other in alike]
    # Two halves of one page share their letters, and two of one wall their bricks.
    pairs += [np.array_split(sample(name), 2) for name in ("page", "brick")]
    matches, seconds = zip(*(matched(*pair) for pair in pairs), strict=True)
    print(
        f"{sum(match.details['same_object'] for match in matches)} of {len(matches)} called the "
        f"same; {sum(match.passed for match in matches)} checks passed; matches "
        f"{[len(match.value) for match in matches]}; log10 false alarms "
        f"{[round(match.details['log10_false_alarms']) for match in matches]}; median "
        f"{np.median(seconds):.1f} s, most {max(seconds):.1f} s"
    )
    answers = [filters(match) for match in matches]
    for name in answers[0]:
        sizes = [len(answer[name]) for answer in answers]
        print(f"{name}: median {np.median(sizes):.0f} matches, most {max(sizes)}")
    undecided = sum(match.details["undecided_matches"] for match in matches)
    print(f"the reductions leave {undecided} of {sum(len(m.value) for m in matches)} undecided")


def compare_in_depth(pairs):
    """Score each method by the epipolar geometry that its matches give."""
    errors = defaultdict(list)
    for title, first, second, points in pairs:
        match, seconds = matched(first, second)
        opencv, peer_seconds = cpu_timed(opencv_candidates, first, second, cv2.SIFT.create(8000))
        answers = filters(match) | {"OpenCV alone": opencv}
        # The fit is itself MAGSAC++, so "no filter" is that method on qfr's candidates.
        del answers["MAGSAC++"]
        for method, rows in answers.items():
            errors[method].append(epipolar_error(rows, points))
        cells = ", ".join(f"{method} {found[-1]:.1f}" for method, found in errors.items())
        print(
            f"{title}: {match.headline}; pixels off: {cells}; {match.status}, "
            f"{match.details['undecided_matches']} undecided, {seconds:.2f} s, "
            f"OpenCV {peer_seconds:.2f} s"
        )
    for method, found in errors.items():
        print(f"{method}: solves {np.sum(np.less(found, 3))} of {len(found)}")


@benchmark(one_thread=True)
def depth():
    """photographs of scenes with depth, and of two objects that moved separately"""

    def read(name):
        folder = data("scenes_3d")
        pictures = (qfr.read_image(next(folder.glob(f"{name}{side}.*"))) for side in "AB")
        return name, *pictures, np.loadtxt(folder / f"{name}_points.txt")

    compare_in_depth(map(read, ("kampa", "wash", "leafs", "rotunda")))
    name, first, second, points = read("breadcube")
    rows = matched(first, second)[0].value
    right = [on_object(rows, points[points[:, 4] == label, :4]).sum() for label in (1, 2)]
    print(f"{name}: {right[0]} and {right[1]} right matches on the two objects, of {len(rows)}")


@benchmark(one_thread=True)
def depth_posters():
    """generated scenes: one to five posters before a wall, from a camera that circles or nears"""
    names = "camera", "coins", "cat", "astronaut", "coffee", "rocket", "brick", "page", "moon"

    def pairs():
        rng, walls = np.random.default_rng(26), cycle(scenes())
        for index in range(20):
            posters = map(sample, rng.choice(names, 1 + index % 5, replace=False))
            motion = rng.uniform(-40, 40), rng.uniform(0, 0.3)
            *views, truth = posters_in_depth([photograph(next(walls), 2), *posters], rng, *motion)
            places = rng.uniform(0, 1, (300, 2)) * views[0].shape[::-1]
            points = np.hstack([places, truth(places)])
            yield f"scene {index}", *views, points[np.isfinite(points).all(axis=1)]

    compare_in_depth(pairs())


@benchmark(one_thread=True)
def match_speed():
    """Oxford's pairs 1-2 to 1-4, beside OpenCV's pipelines on as many pixels or fewer"""

    def opencv(detector, pixels=130_000):
        return lambda *pair: inliers(opencv_candidates(*pair, detector, pixels))

    methods = {
        "qfr": lambda *pair: qfr.match_images(*pair, seed=0).value,
        "SIFT, 700 points": opencv(cv2.SIFT.create(700)),
        "SIFT, 1,000 points": opencv(cv2.SIFT.create(1000)),
        "SIFT, 700 points, half the pixels": opencv(cv2.SIFT.create(700), 65_000),
        "ORB, 1,000 points": opencv(cv2.ORB.create(1000)),
        "ORB, 3,000 points": opencv(cv2.ORB.create(3000)),
    }
    scores = defaultdict(list)
    for _, *pictures, truth in oxford_pairs(range(2, 5)):
        pair = [np.rint(255 * picture).astype(np.uint8) for picture in pictures]
        for name, method in methods.items():
            answers, seconds = zip(*(cpu_timed(method, *pair) for _ in range(5)), strict=True)
            misses = np.linalg.norm(truth(answers[0][:, :2]) - answers[0][:, 2:], axis=1)
            scores[name].append([np.sum(misses < 5), len(misses), np.median(misses), min(seconds)])
    ours = np.median(scores["qfr"], axis=0)[-1]
    for name, found in scores.items():
        right, size, miss, seconds = np.array(found).T
        print(
            f"{name}: solves {np.sum((size >= 10) & (right >= 0.8 * size))}; right matches "
            f"{right.mean():.0f} on average and {right.min():.0f} at least; median miss "
            f"{np.median(miss):.2f} pixels; median {np.median(seconds):.3f} s, and qfr takes "
            f"{ours / np.median(seconds):.2f} times as long"
        )


@benchmark(one_thread=True)
def picture_search():
    """Oxford's graffiti among 100 pictures: 50 from the data sets, and their mirror images"""
    query = data("oxford") / "graf" / "img1.png"
    folders = "oxford", "extreme_views", "willow", "cmu_house"
    paths = [
        path for name in folders for path in sorted(data(name).rglob("*.png")) if path != query
    ]
    pictures = {f"{path.parent.name}/{path.stem}": path for path in paths[:50]}
    pictures |= {f"mirrored {name}": qfr.read_image(p)[:, ::-1] for name, p in pictures.items()}
    hits, seconds = cpu_timed(qfr.matching.search, query, pictures, seed=0)
    print(f"{seconds / len(pictures):.2f} s for each of {len(pictures)} pictures; {hits.status}")
    for hit in hits:
        sizes = {name: len(rows) for name, rows in filters(hit).items()}
        print(f"{hit.picture}: {sizes}; {hit.details['undecided_matches']} undecided")
