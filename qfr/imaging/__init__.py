"""Pictures, and the ways that a laboratory acquires them."""

from qfr.imaging.frames import bin_events, read_picture, require_plausible, sum_frames
from qfr.imaging.ghost import GhostSetup, ghost_image
from qfr.imaging.pictures import resize
from qfr.imaging.single_pixel import (
    bucket_signals,
    hadamard_patterns,
    reconstruct,
    reconstruct_haar,
)
from qfr.io.pictures.reader import read_frames, read_image
from qfr.io.pictures.writer import write_image

__all__ = [
    "GhostSetup",
    "bin_events",
    "bucket_signals",
    "ghost_image",
    "hadamard_patterns",
    "read_frames",
    "read_image",
    "read_picture",
    "reconstruct",
    "reconstruct_haar",
    "require_plausible",
    "resize",
    "sum_frames",
    "write_image",
]
