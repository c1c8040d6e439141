"""Passes that look at a matrix's entries before anything is computed from them."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t

from core.arrays cimport doubles, int32s, uint8s
from core.rows cimport Row, Rows, column, row_at, rows_of, value
from core.simd cimport dot, dot_widened


def survey(matrix, squared_lengths, Py_ssize_t start, Py_ssize_t stop):
    """Write each row's squared length, and return (columns in range, ascending, all ones)."""
    cdef Rows rows = rows_of(matrix)
    cdef double* lengths = doubles(squared_lengths)
    cdef uint32_t n_columns = matrix.n_columns
    cdef int outside = 0, unordered = 0, not_one = 0
    cdef Py_ssize_t i, p
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            if row.columns and row.size:
                outside |= <uint32_t>row.columns[0] >= n_columns
                for p in range(1, row.size):
                    outside |= <uint32_t>row.columns[p] >= n_columns
                    unordered |= row.columns[p] <= row.columns[p - 1]
            if not not_one:
                for p in range(row.size):
                    not_one |= value(row, p) != 1
            if not not_one:
                lengths[i] = row.size
            elif row.doubles:
                lengths[i] = dot(row.doubles, row.doubles, row.size)
            else:
                lengths[i] = dot_widened(row.floats, row.floats, row.size)
    return not outside, not unordered, not not_one


def has_repeats(matrix, marks, Py_ssize_t start, Py_ssize_t stop):
    """Whether a row names a column twice. `marks` is a zero byte for each column."""
    cdef Rows rows = rows_of(matrix)
    cdef uint8_t* seen = uint8s(marks)
    cdef uint8_t repeats = 0
    cdef Py_ssize_t i, p
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for p in range(row.size):
                repeats |= seen[row.columns[p]]
                seen[row.columns[p]] = 1
            for p in range(row.size):
                seen[row.columns[p]] = 0
    return bool(repeats)


def add_column_moments(matrix, origins, out, Py_ssize_t start, Py_ssize_t stop):
    """out[j] += (1, |x|) for each entry of column j, measuring x from origins[j]."""
    cdef Rows rows = rows_of(matrix)
    cdef const double* origin = doubles(origins)
    cdef double* moments = doubles(out)
    cdef Py_ssize_t i, j, p
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for p in range(row.size):
                j = column(row, p)
                moments[2 * j] += 1
                moments[2 * j + 1] += fabs(value(row, p) - origin[j])


def mark_columns(columns, marks):
    """marks[columns] = 1"""
    cdef const int32_t* named = int32s(columns)
    cdef uint8_t* seen = uint8s(marks)
    cdef Py_ssize_t p, size = len(columns)
    with nogil:
        for p in range(size):
            seen[named[p]] = 1
