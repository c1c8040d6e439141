"""Scores to probabilities, and probabilities to choices."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from core.simd cimport dot, exp, log, log1p
from core.softmax cimport exponentiate, normalise, sigmoid
from serving.pairs cimport couple

cdef enum:
    BLOCK = 64  # the most rows in a call


cdef enum Kind:
    BINARY  # one score, for the second of two classes
    SOFTMAX
    AGAINST_REST
    PAIRS
    LABELS
    NUMBER


cdef struct Link:
    Kind kind
    Py_ssize_t n_classes, width


cdef inline Py_ssize_t spare_room(Link link, Py_ssize_t n_rows) noexcept nogil:
    """The numbers of scratch space that `to_probabilities` needs."""
    if link.kind == PAIRS:
        return link.n_classes * link.n_classes
    return n_rows * link.width if link.kind == AGAINST_REST else 0


cdef inline void to_probabilities(
    Link link, const double* scores, Py_ssize_t n_rows, bint logarithms, double* spare, double* out
) noexcept nogil:
    cdef Py_ssize_t i, n = link.n_classes
    if link.kind == BINARY:
        _logistic(scores, n_rows, logarithms, out)
    elif link.kind == LABELS:
        _sigmoids(scores, n_rows * n, logarithms, out)
    elif link.kind == PAIRS:
        for i in range(n_rows):
            couple(scores + i * link.width, n, spare, out + i * n)
        for i in range(n_rows * n if logarithms else 0):
            out[i] = log(out[i])
    else:
        if link.kind == AGAINST_REST:  # by logarithms, as every sigmoid may round to 0
            _sigmoids(scores, n_rows * n, True, spare)
            scores = spare
        _softmax(scores, n_rows, n, logarithms, out)


cdef inline void _sigmoids(
    const double* scores, Py_ssize_t size, bint logarithms, double* out
) noexcept nogil:
    cdef Py_ssize_t k
    if logarithms:
        for k in range(size):
            out[k] = min(scores[k], 0) - log1p(exp(-fabs(scores[k])))
    else:
        for k in range(size):
            out[k] = sigmoid(scores[k])


cdef inline void _logistic(
    const double* scores, Py_ssize_t n_rows, bint logarithms, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double shared, small, likely
    if logarithms:
        for i in range(n_rows):
            shared = log1p(exp(-fabs(scores[i])))
            out[2 * i] = min(-scores[i], 0) - shared
            out[2 * i + 1] = min(scores[i], 0) - shared
    else:
        for i in range(n_rows):
            small = exp(-fabs(scores[i]))
            likely = 1 / (1 + small)
            out[2 * i] = likely * (small if scores[i] > 0 else 1)
            out[2 * i + 1] = likely * (1 if scores[i] > 0 else small)


cdef inline void _softmax(
    const double* scores, Py_ssize_t n_rows, Py_ssize_t width, bint logarithms, double* out
) noexcept nogil:
    cdef double tops[BLOCK]
    cdef Py_ssize_t i
    exponentiate(scores, n_rows, width, tops, out)
    for i in range(n_rows):
        normalise(scores + i * width, width, tops[i], logarithms, out + i * width)


cdef inline void rank(
    Link link, const double* scores, Py_ssize_t size, int64_t* best
) noexcept nogil:
    """The `size` classes with the highest scores, best first. Of equals, the earlier wins."""
    cdef Py_ssize_t k, slot
    cdef double lowest = -INFINITY
    if link.kind == BINARY:
        for slot in range(size):
            best[slot] = (scores[0] > 0) ^ slot
        return
    for k in range(link.n_classes):
        if k < size or scores[k] > lowest:
            slot = min(k, size - 1)
            while slot and scores[best[slot - 1]] < scores[k]:
                best[slot] = best[slot - 1]
                slot -= 1
            best[slot] = k
            lowest = scores[best[min(k, size - 1)]]


cdef inline Py_ssize_t cheapest(
    const double* probabilities, Py_ssize_t n_classes, const double* costs, bint square
) noexcept nogil:
    """The answer of least expected cost: by `costs[answer, truth]`, or `costs[truth]` a miss."""
    cdef Py_ssize_t k, best = 0
    cdef double cost, least = INFINITY
    for k in range(n_classes):
        if square:
            cost = dot(costs + k * n_classes, probabilities, n_classes)
        else:
            cost = -costs[k] * probabilities[k]
        if cost < least:
            best, least = k, cost
    return best
