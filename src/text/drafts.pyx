"""A draft and its passes: rows of `sizes` entries, whose flagged `columns` have `values`."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, int32s
from text.buffers cimport release, reserve, view
from text.tally cimport COLUMN, HAS_VALUE, Drafted, Weighting, weigh, weighting_of

cnp.import_array()


@cython.final
@cython.auto_pickle(False)
cdef class Draft:
    """Rows in little room, until their number of entries and their weighting are known."""

    cdef Drafted rows

    def __cinit__(self, Py_ssize_t expected_entries):
        reserve(&self.rows.columns, 4 * expected_entries, 0)

    def __dealloc__(self):
        release(&self.rows.sizes)
        release(&self.rows.columns)
        release(&self.rows.values)

    def pointer(self):
        """For an encoder to add rows through."""
        return PyCapsule_New(&self.rows, "Drafted", NULL)

    def arrays(self):
        """(sizes, columns, values), with a spare value that lets loops read ahead."""
        cdef Py_ssize_t spare = self.rows.n_values
        (<double*>reserve(&self.rows.values, 8 * (spare + 1), 8 * spare))[spare] = 1
        return (
            view(&self.rows.sizes, 4 * self.rows.n_rows, np.int32),
            view(&self.rows.columns, 4 * self.rows.n_columns, np.int32),
            view(&self.rows.values, 8 * (spare + 1), np.float64),
        )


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


def count(sizes, columns, repeats, frequencies):
    """Add each row's number of `repeats` to the frequencies of its columns."""
    cdef const int32_t* row_sizes = int32s(sizes)
    cdef const int32_t* flagged = int32s(columns)
    cdef const int32_t* row_repeats = int32s(repeats)
    cdef int32_t* counts = int32s(frequencies)
    cdef Py_ssize_t row, i, n_rows = len(sizes)
    cdef int32_t times
    with nogil:
        for row in range(n_rows):
            times = row_repeats[row]
            for i in range(row_sizes[row]):
                counts[flagged[i] & COLUMN] += times
            flagged += row_sizes[row]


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
