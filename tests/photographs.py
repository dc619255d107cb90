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
