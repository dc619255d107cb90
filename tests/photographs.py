"""Warped copies of photographs with their true correspondence, for tests and benchmarks."""

import cv2
import numpy as np


def warped(picture, source_of):
    """The picture whose pixel (x, y) shows `source_of` that point."""
    grid = np.dstack(np.meshgrid(*map(np.arange, picture.shape[::-1]))).astype(float)
    source = source_of(grid.reshape(-1, 2)).reshape(grid.shape).astype(np.float32)
    return cv2.remap(picture.astype(np.float32), source, None, cv2.INTER_LINEAR)


def bend(shape, amplitude=0.03, phase=0.0):
    """A smooth wave, as a share of the picture's width."""
    size = np.array(shape[::-1])
    return lambda at: at + amplitude * size[0] * np.sin(2.4 * np.pi * (at / size)[:, ::-1] + phase)


def turn(shape, degrees, zoom=1.0, squeeze=1.0):
    """A rotation and zoom about the centre, with a foreshortening."""
    centre, angle = np.array(shape[::-1]) / 2, np.radians(degrees)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return lambda at: (at - centre) * [squeeze, 1] @ rotation / zoom + centre


def projective(homography):
    def apply(at):
        mapped = np.column_stack([at, np.ones(len(at))]) @ homography.T
        return mapped[:, :2] / mapped[:, 2:]

    return apply


def steep_view(picture, backdrop, tilt, direction, rng, zoom=1.0):
    """The picture as a poster before a backdrop, foreshortened `tilt` times along a direction.

    It has perspective, its own blur, gamma and noise. Returns it with the homography into it.
    """
    (height, width), size = picture.shape, np.array(backdrop.shape[::-1])

    def turned(degrees):
        return np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])

    scale, depth = zoom * size.min() / max(height, width), 0.5 * np.sqrt(1 - 1 / tilt**2)
    slant = np.array([[scale / tilt, 0, 0], [0, scale, 0], [depth / max(height, width), 0, 1]])
    centred, placed = np.eye(3), np.eye(3)
    centred[:2, 2], placed[:2, 2] = (-width / 2, -height / 2), size / 2
    homography = placed @ turned(rng.uniform(-30, 30) - direction) @ slant @ turned(direction)
    homography = homography @ centred
    # Drawing it four times too large keeps the squeezed direction from aliasing.
    fine = np.array([[4, 0, 1.5], [0, 4, 1.5], [0, 0, 1]]) @ homography
    scene = cv2.resize(backdrop.astype(np.float32), 4 * size)
    poster = picture.astype(np.float32)
    cv2.warpPerspective(poster, fine, 4 * size, scene, borderMode=cv2.BORDER_TRANSPARENT)
    scene = cv2.GaussianBlur(cv2.resize(scene, size, interpolation=cv2.INTER_AREA), (0, 0), 0.8)
    noise = rng.normal(0, 0.015, scene.shape)
    return np.clip(scene ** rng.uniform(0.7, 1.4) + noise, 0, 1), homography


def correct(rows, forward=None, backward=None, within=5):
    """Which rows x1, y1, x2, y2 lie `within` pixels of the truth, given as a map either way."""
    first, second = rows[:, :2], rows[:, 2:]
    miss = forward(first) - second if forward else backward(second) - first
    return np.linalg.norm(miss, axis=1) < within


def epipolar_error(rows, points):
    """The mean distance of true `points` from the epipolar lines of a geometry fitted to `rows`."""
    if len(rows) < 8:
        return np.inf
    matrix = cv2.findFundamentalMat(rows[:, :2], rows[:, 2:], cv2.USAC_MAGSAC, 1.5)[0]
    return np.inf if matrix is None else epipolar_distances(points, matrix[:3]).mean()


def epipolar_distances(rows, matrix):
    """Each row's distance from its epipolar lines, averaged over the two pictures."""
    first, second = (np.column_stack([side, np.ones(len(rows))]) for side in np.hsplit(rows, 2))
    forward, backward = first @ matrix.T, second @ matrix
    residuals = np.abs(np.sum(forward * second, axis=1))
    return residuals * (1 / np.hypot(*forward.T[:2]) + 1 / np.hypot(*backward.T[:2])) / 2


def on_object(rows, points):
    """Which rows lie among one object's true `points`, and follow its epipolar geometry."""
    matrix = cv2.findFundamentalMat(points[:, :2], points[:, 2:], cv2.FM_8POINT)[0]
    nearest = np.linalg.norm(rows[:, None] - points, axis=2).min(axis=1)
    return (nearest < 40) & (epipolar_distances(rows, matrix) < 3)


def posters_in_depth(pictures, rng, degrees=20, advance=0.0, size=(640, 480)):
    """Two views of the first picture as a far wall, and the others as posters at several depths.

    The second camera has circled the scene by `degrees`, and come nearer by the share `advance`.
    Returns both views, and a function from places in the first to the second (NaN if hidden).
    """
    width, height = size
    lens = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    circled = cv2.Rodrigues(np.radians([rng.uniform(-0.2, 0.2) * degrees, degrees, 0]))[0]
    middle = np.array([0, 0, 6.0])
    cameras = (np.eye(3), np.zeros(3)), (circled, (1 - advance) * middle - circled @ middle)
    depths = [10.0, *np.sort(rng.uniform(4, 8, len(pictures) - 1))[::-1]]
    views = np.full((2, 2 * height, 2 * width), 0.5, np.float32)
    owners, maps = np.full(views.shape, -1, np.float32), []
    for index, (picture, depth) in enumerate(zip(pictures, depths, strict=True)):
        side = depth * (rng.uniform(0.2, 0.45) if index else 1.6)
        centre = depth * np.array([*rng.uniform(-0.27, 0.27, 2) * (index > 0), 1])
        slant = rng.uniform(-30, 30, 3) if index else np.zeros(3)
        axes = cv2.Rodrigues(np.radians(slant))[0][:, :2] * side / picture.shape[1]
        plane = np.column_stack([axes, centre - axes @ picture.shape[::-1] / 2])
        maps.append([lens @ (turn @ plane + np.outer(shift, [0, 0, 1])) for turn, shift in cameras])
        for view, owner, homography in zip(views, owners, maps[-1], strict=True):
            fine = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ homography
            for canvas, source in ((view, picture), (owner, np.full(picture.shape, index))):
                source, over = source.astype(np.float32), cv2.BORDER_TRANSPARENT
                cv2.warpPerspective(source, fine, canvas.shape[::-1], canvas, borderMode=over)

    def owner_at(view, at):
        pixels = np.rint(2 * at + 0.5).astype(np.float32)[None]
        return np.rint(cv2.remap(owners[view], pixels, None, cv2.INTER_NEAREST, borderValue=-1)[0])

    def truth(at):
        found, before = np.full(at.shape, np.nan), owner_at(0, at)
        for index, (into, onto) in enumerate(maps):
            moved = projective(onto @ np.linalg.inv(into))(at)
            seen = (before == index) & (owner_at(1, moved) == index)
            found[seen] = moved[seen]
        return found

    views = [cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in views]
    return *(np.clip(view + rng.normal(0, 0.01, view.shape), 0, 1) for view in views), truth
