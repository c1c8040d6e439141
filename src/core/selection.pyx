"""Copies some columns out of a sparse matrix."""

from libc.stdint cimport int32_t, int64_t

from core.arrays cimport doubles, int32s, int64s
from core.rows cimport Row, Rows, row_at, rows_of, value
from core.simd cimport prefetch


def select(matrix, places, out_bounds, out_columns, out_values, Py_ssize_t start, Py_ssize_t stop):
    """Append each row's entries whose column has a place that is not negative.

    Others are written too, and then overwritten, which is cheaper than a branch.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const int32_t* place = int32s(places)
    cdef int64_t* bounds = int64s(out_bounds)
    cdef int32_t* columns = int32s(out_columns)
    cdef double* values = doubles(out_values)
    cdef int64_t end = bounds[start]
    cdef Py_ssize_t i, p
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for p in range(row.size):
                prefetch(place + row.upcoming[p])
                columns[end] = place[row.columns[p]]
                if values:
                    values[end] = value(row, p)
                end += place[row.columns[p]] >= 0
            bounds[i + 1] = end
