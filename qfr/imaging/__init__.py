"""Pictures, and ghost images of them."""

from qfr.imaging.ghost import GhostSetup, ghost_image
from qfr.imaging.pictures import read_image, write_counts

__all__ = ["GhostSetup", "ghost_image", "read_image", "write_counts"]
