"""numba decorators for hot loops that allocate nothing.

Such loops can do without reference counts, which would cost more than many of the loops do.
"""

from numba import njit

kernel = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
step = njit(_nrt=False, error_model="numpy", forceinline=True)
"""A named piece of a kernel. It is inlined, so it is free."""
view = njit(inline="always")
"""A step that returns a slice, which numba allows without reference counts only if it is inlined first."""
