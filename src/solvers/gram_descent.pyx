"""Coordinate descent on a quadratic model whose Hessian is at hand."""

from core.arrays cimport doubles
from core.simd cimport add_scaled
from core.thresholds cimport best_weight


def sweep(hessian, gradient, weights, double l1, double l2, int n_sweeps):
    """Move the weights, and their gradient with them. Returns the last sweep's progress."""
    cdef const double* H = doubles(hessian)
    cdef double* g = doubles(gradient)
    cdef double* w = doubles(weights)
    cdef Py_ssize_t j, size = len(weights)
    cdef double curvature, weight, move, progress = 0
    cdef int _sweep
    with nogil:
        for _sweep in range(n_sweeps):
            progress = 0
            for j in range(size):
                curvature = H[j * size + j]
                weight = best_weight(w[j], g[j], curvature, l1, l2)
                move = weight - w[j]
                if move:
                    w[j] = weight
                    progress += (curvature + l2) * move * move
                    add_scaled(g, move, H + j * size, size)
    return progress
