"""The values and residuals of the hinge-like losses, for a range of rows."""

from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, int32s
from core.kinks cimport Band, band_gain, band_of, band_residual, project
from core.simd cimport dot, largest, total

cdef enum:
    BLOCK = 256


def band(loss, scores, residuals, Py_ssize_t start, Py_ssize_t stop):
    """Write the residuals, and return the sum of costs * losses."""
    cdef Band shape = band_of(loss)
    cdef const double* c = doubles(loss.costs)
    cdef const double* s = doubles(scores)
    cdef double* r = doubles(residuals)
    cdef double losses[BLOCK]
    cdef double error, result = 0
    cdef Py_ssize_t i, size
    with nogil:
        while start < stop:
            size = min(BLOCK, stop - start)
            for i in range(start, start + size):
                error = s[i] - shape.targets[i]
                r[i] = band_residual(&shape, shape.targets[i], error, shape.softness)
                losses[i - start] = band_gain(&shape, error, r[i])
            result += dot(c + start, &losses[0], size)
            start += size
    return result


def band_entropy(loss, residuals, double scale):
    """Minus the conjugate at `scale` times the residuals."""
    cdef Band shape = band_of(loss)
    cdef const double* c = doubles(loss.costs)
    cdef const double* r = doubles(residuals)
    cdef double terms[BLOCK]
    cdef double result = 0
    cdef Py_ssize_t k, size, first = 0, n_rows = len(residuals)
    with nogil:
        while first < n_rows:
            size = min(BLOCK, n_rows - first)
            for k in range(size):
                terms[k] = band_gain(&shape, -shape.targets[first + k], scale * r[first + k])
            result += dot(c + first, &terms[0], size)
            first += size
    return result


def joint(loss, scores, residuals, Py_ssize_t start, Py_ssize_t stop):
    """The same as `band`, for Crammer and Singer's loss."""
    cdef const int32_t* y = int32s(loss.labels)
    cdef const double* c = doubles(loss.costs)
    cdef Py_ssize_t i, k, width = scores.shape[1]
    cdef const double* s = doubles(scores) + start * width
    cdef double* r = doubles(residuals) + start * width
    cdef double top, softness = loss.softness, result = 0
    scratch = np.empty(2 * width)
    cdef double* leads = doubles(scratch)
    with nogil:
        for i in range(start, stop):
            for k in range(width):
                leads[k] = s[k] - s[y[i]] + (k != y[i])
            top = largest(leads, width)
            for k in range(width):
                r[k] = max((leads[k] - top) / (softness + 1e-200), -3) + (k == y[i])
            project(r, width, leads + width)
            r[y[i]] = 0
            r[y[i]] = -total(r, width)
            result += c[i] * (dot(r, leads, width) - softness / 2 * dot(r, r, width))
            s, r = s + width, r + width
    return result
