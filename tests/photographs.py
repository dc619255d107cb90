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


def correct(rows, forward=None, backward=None):
    """Which rows x1, y1, x2, y2 lie within 5 pixels of the truth, given as a map either way."""
    first, second = rows[:, :2], rows[:, 2:]
    miss = forward(first) - second if forward else backward(second) - first
    return np.linalg.norm(miss, axis=1) < 5
