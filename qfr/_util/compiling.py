"""Numba decorators for inner loops whose sums may be reordered.

They have a module of their own because Numba is slow to import.
"""

from typing import Any

from numba import njit

compiled: Any = njit(cache=True, fastmath=True, nogil=True)
#: For a small function that only compiled code calls.
inlined: Any = njit(inline="always", fastmath=True)
