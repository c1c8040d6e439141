"""The passes that copy chosen columns out of a matrix that is stored by row."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from core.arrays cimport doubles, floats, int32s, int64s
from core.rows cimport Row, Rows, column, row_at, rows_of, value
from core.simd cimport prefetch

cdef enum:
    CACHE_LINE = 16  # entries


cdef struct Tally:  # side by side, so that one fetch brings both
    int32_t count
    float mass


def tally(matrix, costs, double scale, out, Py_ssize_t start, Py_ssize_t stop):
    """Add to each column's count of non-zeros, and to its sum of cost * scale * |x|."""
    cdef Rows rows = rows_of(matrix)
    cdef const double* c = doubles(costs)
    cdef Tally* tallies = <Tally*>int32s(out)
    cdef Py_ssize_t i, p
    cdef double x, weight
    cdef Tally* own
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row, weight = row_at(&rows, i), c[i] * scale
            for p in range(row.size):
                if row.columns:
                    prefetch(tallies + row.upcoming[p])
                x = fabs(value(row, p))
                own = tallies + column(row, p)
                own.count += x != 0
                own.mass += <float>max(weight * x, 1e-6 * (x != 0))  # too large to round away


def lay_out(workers_tallies, out_kept, out_bounds):
    """List the columns whose mass is over one, and turn each tally into a cursor, in place.

    Within a column, each worker's entries follow the last worker's. The cursors of other columns
    point to a dump before the first entry. Returns the number of columns kept.
    """
    cdef Tally* tallies = <Tally*>int32s(workers_tallies)
    cdef int32_t* kept = int32s(out_kept)
    cdef int64_t* bounds = int64s(out_bounds)
    cdef Py_ssize_t n_workers = workers_tallies.shape[0], n_columns = workers_tallies.shape[1]
    cdef Py_ssize_t j, worker, n_kept = 0
    cdef int64_t cursor, end = CACHE_LINE * n_workers
    cdef Tally* own
    cdef float mass
    cdef bint keep
    with nogil:
        for j in range(n_columns):
            mass = 0
            for worker in range(n_workers):
                mass += tallies[worker * n_columns + j].mass
            keep = mass > 1
            kept[n_kept], bounds[n_kept] = j, end
            n_kept += keep
            for worker in range(n_workers):
                own = tallies + worker * n_columns + j
                cursor = keep * end + (1 - keep) * CACHE_LINE * worker
                end += keep * own.count
                memcpy(own, &cursor, sizeof(cursor))
        bounds[n_kept] = end
    return n_kept


def copy(matrix, cursors, int64_t first, out, Py_ssize_t start, Py_ssize_t stop):
    """Write each non-zero under its column's cursor, and move that on.

    A cursor before `first` stays put: overwriting the dump is cheaper than a branch.
    """
    cdef Rows rows = rows_of(matrix)
    cdef int64_t* cursor = int64s(cursors)
    cdef int32_t* copied_rows = int32s(out.columns)
    cdef float* copied_values = floats(out.values)
    cdef Py_ssize_t i, p
    cdef int64_t place
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            for p in range(row.size):
                if row.columns:
                    prefetch(cursor + row.upcoming[p])
                if value(row, p):
                    place = cursor[column(row, p)]
                    cursor[column(row, p)] = place + (place >= first)
                    copied_rows[place] = i
                    if copied_values:
                        copied_values[place] = value(row, p)


def list_undominated(columns, out):
    """List the columns of a copy, but of a row's single-entry columns only the last largest.

    Returns their number. A float's bits sort as it does, so one maximum finds value and column.
    """
    cdef const int64_t* starts = int64s(columns.starts)
    cdef const int64_t* stops = int64s(columns.stops)
    cdef const int32_t* rows = int32s(columns.columns)
    cdef const int32_t* bits = <const int32_t*>floats(columns.values)
    cdef int32_t* listed = int32s(out)
    cdef Py_ssize_t j, n_listed = 0, size = columns.n_rows
    largest = np.zeros(columns.n_columns, np.int64)
    cdef int64_t* tops = int64s(largest)
    cdef int64_t key
    with nogil:
        for j in range(size):
            key = <int64_t>(bits[starts[j]] & 0x7FFFFFFF if bits else 0) << 32 | j
            key &= -(stops[j] - starts[j] == 1)
            tops[rows[starts[j]]] = max(tops[rows[starts[j]]], key)
        for j in range(size):
            listed[n_listed] = j
            n_listed += (stops[j] - starts[j] > 1) | (<int32_t>tops[rows[starts[j]]] == j)
    return n_listed
