"""Copies chosen columns out of a matrix that is stored by row."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from core.arrays cimport floats, int32s, int64s, uint8s
from core.rows cimport Row, Rows, column, row_at, rows_of, value

cdef enum:
    BLOCK = 512


def advance(matrix, chosen_bits, slots, cursors, out_rows, out_values, Py_ssize_t start, Py_ssize_t stop):
    """For each entry of a chosen column, move its slot's cursor on, writing the entry under it.

    Without `out_rows` this counts the entries; without `out_values` they are all ones.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const uint8_t* chosen = uint8s(chosen_bits)
    cdef const int32_t* slot = int32s(slots)
    cdef int64_t* cursor = int64s(cursors)
    cdef int32_t* copied_rows = int32s(out_rows)
    cdef float* copied_values = floats(out_values)
    cdef Py_ssize_t hits[BLOCK + 1]
    cdef Py_ssize_t i, j, p, h, first, n_hits
    cdef int64_t place
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row, first = row_at(&rows, i), 0
            while first < row.size:
                n_hits = 0
                for p in range(first, min(first + BLOCK, row.size)):  # no branch to mispredict
                    j = column(row, p)
                    hits[n_hits] = p
                    n_hits += (chosen[j >> 3] >> (j & 7)) & (row.columns != NULL or value(row, p) != 0)
                for h in range(n_hits):
                    j = slot[column(row, hits[h])]
                    place = cursor[j]
                    cursor[j] = place + 1
                    if copied_rows:
                        copied_rows[place] = i
                    if copied_values:
                        copied_values[place] = value(row, hits[h])
                first += BLOCK
