"""The perceptron's pass: a row on the wrong side is added to its class and taken from its rival.

The mean of the weights over T visits is `weights - delays / T`, where `delays` adds up each update
times the visits that preceded it. So averaging costs nothing on the rows that are right.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, int32s
from core.rows cimport (
    Row, Rows, column, prefetch_rest, prefetch_row, row_add, row_at, row_before, row_gather,
    rows_of, value,
)


def visit(
    matrix, labels, costs, order, weights, delays, bint fit_intercept, double elapsed,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Learn from a range of `order`, after `elapsed` earlier visits, and count the mistakes.

    The last row of `weights` is the intercept. `delays` is like it, or None.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const int32_t* y = int32s(labels)
    cdef const int32_t* turns = int32s(order)
    cdef const double* c = doubles(costs)
    cdef double* w = doubles(weights)
    cdef double* late = doubles(delays)
    cdef Py_ssize_t width = weights.shape[1], last = weights.size - width, final = len(order) - 1
    cdef Py_ssize_t i, k, turn, rival, mistakes = 0
    scratch = np.empty(width)
    cdef double* scores = doubles(scratch)
    cdef double delay
    cdef Row row
    with nogil:
        for turn in range(start, stop):
            i = turns[turn]
            prefetch_row(row_before(&rows, turns[min(turn + 3, final)], 0))
            row = row_before(&rows, i, rows.starts[turns[min(turn + 1, final)]])
            for k in range(width):
                scores[k] = w[last + k]
            row_gather(row, w, width, scores)
            prefetch_rest(row_at(&rows, turns[min(turn + 1, final)]), row.size, w, 8 * width)
            rival = _rival(scores, width, y[i])
            if rival >= 0:
                mistakes += 1
                _move(row, c[i], y[i], rival, w, width, last, fit_intercept)
                if late:
                    delay = c[i] * (elapsed + turn)
                    _move(row, delay, y[i], rival, late, width, last, fit_intercept)
    return mistakes


cdef inline Py_ssize_t _rival(const double* scores, Py_ssize_t width, int32_t own) noexcept nogil:
    """The best of the other classes, or -1 if the row's own beats it."""
    cdef Py_ssize_t k, rival = -1
    cdef double best = -INFINITY
    if width == 1:
        return -1 if (2 * own - 1) * scores[0] > 0 else 1 - own
    for k in range(width):
        if k != own and scores[k] > best:
            rival, best = k, scores[k]
    return -1 if scores[own] > best else rival


cdef inline void _move(
    Row row, double step, Py_ssize_t own, Py_ssize_t rival, double* weights, Py_ssize_t width,
    Py_ssize_t last, bint fit_intercept,
) noexcept nogil:
    cdef Py_ssize_t p
    cdef double* line
    if width == 1:
        row_add(row, step * (own - rival), weights)
        weights[last] += fit_intercept * step * (own - rival)
        return
    for p in range(row.size):
        line = weights + column(row, p) * width
        line[own] += step * value(row, p)
        line[rival] -= step * value(row, p)
    weights[last + own] += fit_intercept * step
    weights[last + rival] -= fit_intercept * step
