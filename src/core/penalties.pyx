"""What the penalty's conjugate needs to know of a gradient."""

from libc.math cimport fabs

from core.arrays cimport doubles
from core.simd cimport dot, largest, soft_threshold

cdef enum:
    BLOCK = 1024


def excess(gradient, double l1):
    """The sum of squares, and the largest, of the amounts by which |gradient| exceeds l1."""
    cdef const double* g = doubles(gradient)
    cdef Py_ssize_t i = 0, k, size, n = gradient.size
    cdef double block[BLOCK]
    cdef double squares = 0, top = 0
    with nogil:
        while i < n:
            size = min(BLOCK, n - i)
            for k in range(size):
                block[k] = fabs(soft_threshold(g[i + k], l1))
            squares += dot(&block[0], &block[0], size)
            top = max(top, largest(&block[0], size))
            i += size
    return squares, top
