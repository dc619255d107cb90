"""Pictures, and the ways that a laboratory acquires them."""

from qfr.imaging.ghost import GhostSetup, ghost_image
from qfr.imaging.picture_files import read_frames, read_image, write_image
from qfr.imaging.pictures import resize, sum_frames
from qfr.imaging.single_pixel import (
    bucket_signals,
    hadamard_patterns,
    reconstruct,
    reconstruct_haar,
)

__all__ = [
    "GhostSetup",
    "bucket_signals",
    "ghost_image",
    "hadamard_patterns",
    "read_frames",
    "read_image",
    "reconstruct",
    "reconstruct_haar",
    "resize",
    "sum_frames",
    "write_image",
]
