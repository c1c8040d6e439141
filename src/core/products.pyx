"""Products of a range of a matrix's rows with weights and with residuals."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from core.arrays cimport doubles, int32s, int64s
from core.rows cimport (
    Row, Rows, column, entry, entry_at, row_at, row_gather, row_spread, rows_of, value,
)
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
            if width > 1 or scaled[0]:  # under a hinge, most rows have no say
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
    cdef Py_ssize_t i, size = out.shape[0], width = out.shape[2]
    cdef double* ones = grams + (size - 1) * size * width
    scratch = np.empty(width)
    cdef double* scaled = doubles(scratch)
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            if width > 1:
                _add_half_gram(row, a + i * width, width, size, scaled, grams)
            elif row.doubles:
                _add_half_square(row, row.doubles, a[i], size, grams)
            elif row.floats:
                _add_half_square(row, row.floats, a[i], size, grams)
            else:
                _add_half_square(row, <char*>NULL, a[i], size, grams)
            row_spread(row, a + i * width, width, ones)
            add_scaled(ones + (size - 1) * width, 1.0, a + i * width, width)


cdef inline void _add_half_gram(
    Row row, const double* amounts, Py_ssize_t width, Py_ssize_t size, double* scaled, double* grams
) noexcept nogil:
    cdef Row head = row
    cdef Py_ssize_t k, p
    for p in range(row.size):
        head.size = p + 1
        for k in range(width):
            scaled[k] = value(row, p) * amounts[k]
        row_spread(head, scaled, width, grams + row.columns[p] * size * width)


cdef inline void _add_half_square(
    Row row, const entry* values, double amount, Py_ssize_t size, double* gram
) noexcept nogil:
    """Two lines of the Gram matrix at a time share each fetch of an entry."""
    cdef Py_ssize_t j, p, q
    cdef double first, second, x
    cdef double* upper
    cdef double* lower
    for p in range(1, row.size, 2):
        first, second = amount * entry_at(values, p - 1), amount * entry_at(values, p)
        upper, lower = gram + row.columns[p - 1] * size, gram + row.columns[p] * size
        for q in range(p):
            j, x = row.columns[q], entry_at(values, q)
            upper[j] += first * x
            lower[j] += second * x
        lower[row.columns[p]] += second * entry_at(values, p)
    if row.size & 1:
        p = row.size - 1
        first, upper = amount * entry_at(values, p), gram + row.columns[p] * size
        for q in range(row.size):
            upper[row.columns[q]] += first * entry_at(values, q)
