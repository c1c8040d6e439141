"""Passes over a draft: rows of `sizes` entries, whose flagged `columns` have `values`."""

from libc.stdint cimport int32_t

from core.arrays cimport doubles, int32s
from text.tally cimport COLUMN, HAS_VALUE, Weighting, weigh, weighting_of


def renumber(sizes, columns, values, numbers):
    """In place, dropping what is numbered -1. Returns how many columns and values remain."""
    cdef int32_t* row_sizes = int32s(sizes)
    cdef int32_t* flagged = int32s(columns)
    cdef double* listed = doubles(values)
    cdef const int32_t* new = int32s(numbers)
    cdef Py_ssize_t row, i, start, stop = 0, n_rows = len(sizes)
    cdef Py_ssize_t before, kept = 0, read = 0, written = 0
    cdef int32_t flag, column
    with nogil:
        for row in range(n_rows):
            start, stop = stop, stop + row_sizes[row]
            before = kept
            for i in range(start, stop):
                flag, column = flagged[i] & HAS_VALUE, new[flagged[i] & COLUMN]
                flagged[kept] = column | flag
                listed[written] = listed[read]  # a spare value follows the last
                kept += column >= 0
                read += flag != 0
                written += (flag != 0) & (column >= 0)
            row_sizes[row] = kept - before
    return kept, written + 1


def count(columns, frequencies):
    cdef const int32_t* flagged = int32s(columns)
    cdef int32_t* counts = int32s(frequencies)
    cdef Py_ssize_t i, size = len(columns)
    with nogil:
        for i in range(size):
            counts[flagged[i] & COLUMN] += 1


def finish(sizes, columns, values, data, weighting):
    """Clear the flags, and write every entry's weighted value to `data`."""
    cdef const int32_t* row_sizes = int32s(sizes)
    cdef int32_t* flagged = int32s(columns)
    cdef const double* listed = doubles(values)
    cdef double* out = doubles(data)
    cdef Weighting how = weighting_of(weighting[0], weighting[1], weighting[2])
    cdef Py_ssize_t row, i, size, has_value, n_rows = len(sizes)
    cdef double choice[2]
    choice[0] = 1
    with nogil:
        for row in range(n_rows):
            size = row_sizes[row]
            for i in range(size):
                has_value = flagged[i] < 0
                choice[1] = listed[0]
                out[i] = choice[has_value]
                listed += has_value
                flagged[i] &= COLUMN
            weigh(&how, flagged, out, size)
            flagged, out = flagged + size, out + size
