"""Solves with a Cholesky factor. NumPy has no such routine, and SciPy is slow to import."""

from core.arrays cimport doubles
from core.simd cimport add_scaled, dot


def solve(factor, rights):
    """Replace each row b of `rights` with the x for which factor @ factor.T @ x = b."""
    cdef const double* lower = doubles(factor)
    cdef double* x = doubles(rights)
    cdef Py_ssize_t i, size = len(factor), _right, n_rights = rights.size // max(size, 1)
    with nogil:
        for _right in range(n_rights):
            for i in range(size):
                x[i] = (x[i] - dot(lower + i * size, x, i)) / lower[i * size + i]
            for i in range(size - 1, -1, -1):
                x[i] /= lower[i * size + i]
                add_scaled(x, -x[i], lower + i * size, i)
            x += size
