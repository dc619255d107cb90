"""Image matching, beside other filters on the same candidates and beside OpenCV's whole pipeline.

Solved means at least 10 matches, 80% of them right. Seconds are the processor's, on one thread.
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
from tests.photographs import bend, correct, projective, steep_view, turn, warped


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


def ransac(first, second):
    """1,000 SIFT points, RootSIFT, the ratio test at 0.8, and a homography within 5 pixels."""
    sift, found = cv2.SIFT.create(1000), []
    for picture in (first, second):
        points, features = sift.detectAndCompute((picture * 255).astype(np.uint8), None)
        found += [np.array([p.pt for p in points]), np.sqrt(features / features.sum(1)[:, None])]
    nearest = cv2.BFMatcher().knnMatch(found[1], found[3], k=2)
    good = [best for best, rival in nearest if best.distance < 0.8 * rival.distance]
    rows = np.array([[*found[0][m.queryIdx], *found[2][m.trainIdx]] for m in good]).reshape(-1, 4)
    return inliers(rows, cv2.RANSAC, 5.0)


def inliers(rows, method=cv2.USAC_MAGSAC, pixels=3.0, **limits):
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

    "quick search" is qfr with the circuits taken out: the front end's greedy search from 30 starts.
    """
    rows = match.graph.candidates.coordinates
    return {
        "qfr": match.value,
        "MAGSAC++": inliers(rows, maxIters=100_000),
        "greedy": rows[match.graph.problem().greedy()],
        "quick search": rows[next(iter(distinct_sets(match.graph.adjacency, 1)), [])],
        "no filter": rows,
    }


def compare(pairs, direction="forward", within=5, **options):
    """Score qfr on circuits beside the other filters, and return its matches by their titles."""
    scores, facts, matches = defaultdict(list), [], {}
    for title, first, second, truth in pairs:
        match, seconds = matched(first, second, **options)
        matches[title], answers = match.value, filters(match)
        # The conflict graph finds the guides, so MAGSAC++ alone would have no guided round.
        plain = answers
        if match.details["guided"]:
            plain = filters(matched(first, second, guided=False, **options)[0])
        answers |= {f"{name} unguided": plain[name] for name in ("qfr", "MAGSAC++")}
        answers["OpenCV alone"] = ransac(first, second)
        for method, answer in answers.items():
            right = correct(answer, **{direction: truth}, within=within)
            scores[method].append([right.sum(), len(answer)])
        details, (right, size) = match.details, scores["qfr"][-1]
        same, share = details["same_object"], details["circuit_share"]
        facts.append([same, same and 2 * right < size, match.passed, share * size, seconds])
        cells = ", ".join("{} {}/{}".format(name, *found[-1]) for name, found in scores.items())
        print(
            f"{title}: {cells}; level {details['level']}{', guided' * details['guided']}, "
            f"1e{details['log10_false_alarms']:.0f} false alarms, circuits {share:.0%}, "
            f"{match.status}, {seconds:.1f} s"
        )
    for method, found in scores.items():
        right, size = np.array(found).T
        solved = np.sum((size >= 10) & (right >= 0.8 * size))
        print(f"{method}: solves {solved} of {len(found)}; {right.sum()} right of {size.sum()}")
    same, misled, passed, sampled, seconds = np.array(facts).T
    print(
        f"qfr: {same.sum():.0f} called the same, {misled.sum():.0f} on mostly wrong matches; "
        f"{passed.sum():.0f} checks passed; circuits found "
        f"{sampled.sum() / np.sum(scores['qfr'], axis=0)[1]:.0%} of the matches; "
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
    shares = [match.details["circuit_share"] for match in matches]
    print(f"circuits found {np.average(shares, weights=[len(m.value) for m in matches]):.0%}")


@benchmark(one_thread=True)
def match_speed():
    """Oxford's pairs 1-2 to 1-4, beside OpenCV's SIFT with RANSAC, in processor time"""

    def least(match, *pictures, **options):
        return min(cpu_timed(match, *pictures, **options)[1] for _ in range(2))

    ours, theirs = np.median(
        [
            [least(qfr.match_images, first, second, seed=0), least(ransac, first, second)]
            for _, first, second, _ in oxford_pairs(range(2, 5))
        ],
        axis=0,
    )
    print(f"median {ours:.3f} s, OpenCV {theirs:.3f} s: {ours / theirs:.2f} times as long")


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
        print(f"{hit.picture}: {sizes}; circuits {hit.details['circuit_share']:.0%}")
