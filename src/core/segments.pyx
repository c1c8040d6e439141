"""The softmax within segments of a flat array, and its loss against targets that sum to 1 in each.

Residuals are probabilities minus targets. Each segment's anchor is its largest target. That one's
residual is minus the sum of the others, which keeps a tiny one accurate.
"""

from libc.stdint cimport int64_t

import numpy as np

from core.arrays cimport doubles, int64s
from core.simd cimport dot, log, log1p, total
from core.softmax cimport exponentiate, exponentiate_segments, normalise

cdef enum:
    BLOCK = 128


cdef struct Segments:
    const int64_t* bounds
    const int64_t* anchors
    const double* targets
    const double* costs  # one a segment


cdef inline Segments _segments_of(object given):
    return Segments(
        int64s(given.bounds), int64s(given.anchors), doubles(given.targets), doubles(given.costs)
    )


def best(bounds, scores, out, Py_ssize_t start, Py_ssize_t stop):
    """The place of each segment's highest score. Of equals, the earlier wins."""
    cdef const int64_t* b = int64s(bounds)
    cdef const double* s = doubles(scores)
    cdef int64_t* places = int64s(out)
    cdef Py_ssize_t g, k, place
    with nogil:
        for g in range(start, stop):
            place = b[g]
            for k in range(b[g] + 1, b[g + 1]):
                place = k if s[k] > s[place] else place
            places[g] = place


def softmax(bounds, scores, bint logarithms, out, Py_ssize_t start, Py_ssize_t stop):
    """out = the probabilities, or their logarithms."""
    cdef const int64_t* b = int64s(bounds)
    cdef const double* s = doubles(scores)
    cdef double* p = doubles(out)
    cdef double tops[BLOCK]
    cdef Py_ssize_t g, size
    with nogil:
        while start < stop:
            size = min(BLOCK, stop - start)
            exponentiate_segments(s, size, b + start, 0, tops, p)
            for g in range(start, start + size):
                normalise(s + b[g], b[g + 1] - b[g], tops[g - start], logarithms, p + b[g])
            start += size


def softmax_one(scores):
    """The probabilities of a single segment, in as few steps as can be."""
    out = np.empty(len(scores))
    cdef double top
    exponentiate(doubles(scores), 1, len(scores), &top, doubles(out))
    normalise(NULL, len(scores), top, False, doubles(out))
    return out


def evaluate(segments, scores, residuals, Py_ssize_t start, Py_ssize_t stop):
    """Write the residuals, and return the sum of costs * cross-entropies."""
    cdef Segments given = _segments_of(segments)
    cdef const double* s = doubles(scores)
    cdef double* r = doubles(residuals)
    cdef double tops[BLOCK]
    cdef double shortfalls[BLOCK]
    cdef double losses[BLOCK]
    cdef Py_ssize_t i, k, first, last, anchor, size
    cdef double own, rivals, scale, shortfall, loss = 0
    with nogil:
        while start < stop:
            size = min(BLOCK, stop - start)
            exponentiate_segments(s, size, given.bounds + start, 0, tops, r)
            for i in range(size):
                first, last = given.bounds[start + i], given.bounds[start + i + 1]
                anchor = given.anchors[start + i]
                own, r[anchor] = r[anchor], 0
                rivals = total(r + first, last - first)
                scale, shortfall = 1 / (rivals + own), 0
                for k in range(first, last):
                    r[k] = r[k] * scale - given.targets[k]
                    shortfall += given.targets[k] * (tops[i] - s[k])
                _balance(r, first, last, anchor)
                shortfalls[i], losses[i] = shortfall, rivals + (own - 1)
            for i in range(size):
                losses[i] = shortfalls[i] + log1p(losses[i])
            loss += dot(given.costs + start, &losses[0], size)
            start += size
    return loss


cdef inline void _balance(
    double* residuals, Py_ssize_t first, Py_ssize_t last, Py_ssize_t anchor
) noexcept nogil:
    residuals[anchor] = 0
    residuals[anchor] = -total(residuals + first, last - first)


def hessian_product(
    segments, residuals, changes, out, bint add_residuals, Py_ssize_t start, Py_ssize_t stop
):
    """out = how the residuals move when the scores move by `changes`. It may be either input."""
    cdef Segments given = _segments_of(segments)
    cdef const double* t = given.targets
    cdef const double* r = doubles(residuals)
    cdef const double* u = doubles(changes)
    cdef double* moved = doubles(out)
    cdef Py_ssize_t g, k
    cdef double origin, lead, p, least = segments.least, base = add_residuals
    with nogil:
        for g in range(start, stop):
            origin, lead = u[given.anchors[g]], 0
            for k in range(given.bounds[g], given.bounds[g + 1]):
                lead += max(r[k] + t[k], least * t[k]) * (u[k] - origin)
            for k in range(given.bounds[g], given.bounds[g + 1]):
                p = max(r[k] + t[k], least * t[k])
                moved[k] = base * r[k] + p * ((u[k] - origin) - lead)


def clip(segments, residuals, Py_ssize_t start, Py_ssize_t stop):
    """Make the residuals those of some probabilities, in place."""
    cdef Segments given = _segments_of(segments)
    cdef const double* t = given.targets
    cdef double* r = doubles(residuals)
    cdef Py_ssize_t g, k, first, last, anchor
    cdef double rivals
    with nogil:
        for g in range(start, stop):
            first, last, anchor = given.bounds[g], given.bounds[g + 1], given.anchors[g]
            for k in range(first, last):
                r[k] = max(r[k], -t[k])
            _balance(r, first, last, anchor)
            rivals = (1 - t[anchor]) - r[anchor]
            if rivals > 1:
                for k in range(first, last):
                    r[k] = (r[k] + t[k]) / rivals - t[k]
                _balance(r, first, last, anchor)


def entropy(segments, residuals, double scale, Py_ssize_t start, Py_ssize_t stop):
    """The sum of costs * entropies of the probabilities that have `scale` times these residuals."""
    cdef Segments given = _segments_of(segments)
    cdef const double* r = doubles(residuals)
    cdef double terms[4 * BLOCK]
    cdef Py_ssize_t k, size, end, first = given.bounds[start], g = start
    cdef double result = 0
    with nogil:
        while g < stop:
            size = min(4 * BLOCK, given.bounds[stop] - first)
            for k in range(size):
                terms[k] = _entropy_term(given.targets[first + k], scale * r[first + k])
            k = 0
            while k < size:
                end = min(given.bounds[g + 1] - first, size)
                result += given.costs[g] * total(&terms[k], end - k)
                g += given.bounds[g + 1] == first + end
                k = end
            first += size
    return result


cdef inline double _entropy_term(double target, double residual) noexcept nogil:
    """-p log p, with what rounding takes from a p that is nearly 1."""
    cdef double p = max(target + residual, 0)
    cdef double lost = residual - (p - 1) if target == 1 else 0
    return -(p * log(p) + lost)
