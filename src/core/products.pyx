"""Products of a range of a matrix's rows with weights and with residuals."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from core.arrays cimport doubles, int32s, int64s
from core.rows cimport Row, Rows, column, row_at, row_gather, row_spread, rows_of, value
from core.simd cimport add_scaled


def score(matrix, weights, intercept, out, Py_ssize_t start, Py_ssize_t stop):
    """out = matrix @ weights + intercept"""
    cdef Rows rows = rows_of(matrix)
    cdef const double* w = doubles(weights)
    cdef const double* b = doubles(intercept)
    cdef double* scores = doubles(out)
    cdef Py_ssize_t i, k, width = len(intercept)
    with nogil:
        for i in range(start, stop):
            for k in range(width):
                scores[i * width + k] = b[k]
            row_gather(row_at(&rows, i), w, width, scores + i * width)


def score_sparse(matrix, weights, intercept, out, Py_ssize_t start, Py_ssize_t stop):
    """The same for weights that list each column's classes."""
    cdef Rows rows = rows_of(matrix)
    cdef const int64_t* bounds = int64s(weights.bounds)
    cdef const int32_t* classes = int32s(weights.classes)
    cdef const double* w = doubles(weights.values)
    cdef const double* b = doubles(intercept)
    cdef double* scores = doubles(out)
    cdef Py_ssize_t i, j, k, p, q, width = len(intercept)
    cdef Row row
    cdef double x
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for k in range(width):
                scores[i * width + k] = b[k]
            for p in range(row.size):
                j, x = column(row, p), value(row, p)
                for q in range(bounds[j], bounds[j + 1]):
                    scores[i * width + classes[q]] += x * w[q]


def add_transposed(
    matrix, costs, amounts, Py_ssize_t first, out, Py_ssize_t start, Py_ssize_t stop
):
    """out += matrix.T @ (costs * amounts), for as many of its columns from `first` as out has."""
    cdef Rows rows = rows_of(matrix)
    cdef const double* c = doubles(costs)
    cdef const double* a = doubles(amounts) + first
    cdef double* sums = doubles(out)
    cdef Py_ssize_t i, k, stride = amounts.shape[1], width = out.shape[1]
    scratch = np.empty(width)
    cdef double* scaled = doubles(scratch)
    with nogil:
        for i in range(start, stop):
            for k in range(width):
                scaled[k] = c[i] * a[i * stride + k]
            row_spread(row_at(&rows, i), scaled, width, sums)


def add_squares(matrix, amounts, out, Py_ssize_t start, Py_ssize_t stop):
    """out += (matrix ** 2).T @ amounts"""
    cdef Rows rows = rows_of(matrix)
    cdef const double* a = doubles(amounts)
    cdef double* sums = doubles(out)
    cdef Py_ssize_t i, p, width = out.shape[1]
    cdef Row row
    cdef double x
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for p in range(row.size):
                x = value(row, p)
                add_scaled(sums + column(row, p) * width, x * x, a + i * width, width)


def add_half_grams(matrix, amounts, out, Py_ssize_t start, Py_ssize_t stop):
    """out[j, l, :] += x_j x_l amounts[i], for each entry j of row i and each l up to it.

    The last j stands for a column of ones that follows every row.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const double* a = doubles(amounts)
    cdef double* grams = doubles(out)
    cdef Py_ssize_t i, k, p, size = out.shape[0], width = out.shape[2]
    cdef double* ones = grams + (size - 1) * size * width
    scratch = np.empty(width)
    cdef double* scaled = doubles(scratch)
    cdef Row row, head
    with nogil:
        for i in range(start, stop):
            row = head = row_at(&rows, i)
            for p in range(row.size):
                head.size = p + 1
                for k in range(width):
                    scaled[k] = value(row, p) * a[i * width + k]
                row_spread(head, scaled, width, grams + column(row, p) * size * width)
            row_spread(row, a + i * width, width, ones)
            add_scaled(ones + (size - 1) * width, 1.0, a + i * width, width)
