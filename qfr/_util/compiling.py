"""The Numba decorator for inner loops whose sums may be reordered."""

from typing import Any

from numba import njit

compiled: Any = njit(cache=True, fastmath=True, nogil=True)
