"""The loops over a table's cells: objects to codes, and columns to the rows of a CSR matrix."""

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memset

from core.arrays cimport doubles, int32s, int64s


def encode(cnp.ndarray[object] cells not None, codes_array):
    """Returns the distinct cells, and writes each one's place among them: -1 for None and NaN."""
    cdef int32_t* codes = int32s(codes_array)
    cdef dict seen = {}
    cdef list distinct = []
    cdef PyObject* found
    cdef Py_ssize_t row
    for row in range(len(cells)):
        cell = key = cells[row]
        if type(cell) is not str:
            if cell is None or (isinstance(cell, float) and isnan(cell)):
                codes[row] = -1
                continue
            key = type(cell), cell  # as True equals 1
        found = PyDict_GetItemWithError(seen, key)
        if found != NULL:
            codes[row] = <object>found
        else:
            codes[row] = seen[key] = len(distinct)
            distinct.append(cell)
    return distinct


cdef struct Source:
    # One of three: numbers, or each row's column, or a CSR matrix that starts at `column`.
    const double* numbers
    const int32_t* columns
    const int64_t* bounds
    const int32_t* indices
    const double* values
    int32_t column, missing_column
    double filling, unit


cdef class Assembler:
    """Joins sources side by side. Zeros are left out, and so is any column of -1."""

    cdef Source* sources
    cdef Py_ssize_t n_sources
    cdef list owners

    def __cinit__(self):
        self.owners = []

    def __dealloc__(self):
        free(self.sources)

    def add_numbers(self, numbers, column, missing_column, filling, unit):
        """NaN becomes `filling` and a one in `missing_column`. Numbers are divided by `unit`."""
        cdef Source* source = self._add(numbers)
        source.numbers, source.filling, source.unit = doubles(numbers), filling, unit
        source.column, source.missing_column = column, missing_column

    def add_indicators(self, columns):
        self._add(columns).columns = int32s(columns)

    def add_rows(self, bounds, indices, values, column):
        cdef Source* source = self._add((bounds, indices, values))
        source.bounds, source.indices = int64s(bounds), int32s(indices)
        source.values, source.column = doubles(values), column

    def count(self, counts_array, Py_ssize_t start, Py_ssize_t stop):
        """Adds to each row's count its number of entries."""
        cdef int64_t* counts = int64s(counts_array)
        cdef Py_ssize_t block, at
        with nogil:
            for block in range(start, stop, 2048):  # whose counts stay in the cache
                for at in range(self.n_sources):
                    _count(self.sources[at], counts, block, min(block + 2048, stop))

    def fill(self, bounds_array, indices_array, values_array, Py_ssize_t start, Py_ssize_t stop):
        cdef const int64_t* bounds = int64s(bounds_array)
        cdef int32_t* indices = int32s(indices_array)
        cdef double* values = doubles(values_array)
        cdef int64_t ends[256]
        cdef Py_ssize_t block, size, at
        with nogil:
            # A source at a time, over so few rows that their entries stay in the cache.
            for block in range(start, stop, 256):
                size = min(256, stop - block)
                for at in range(size):
                    ends[at] = bounds[block + at]
                for at in range(self.n_sources):
                    _fill(self.sources[at], block, size, ends, indices, values)

    cdef Source* _add(self, owner) except NULL:
        cdef Source* grown = <Source*>realloc(self.sources, (self.n_sources + 1) * sizeof(Source))
        if grown == NULL:
            raise MemoryError
        self.sources = grown
        self.owners.append(owner)
        self.n_sources += 1
        return <Source*>memset(&grown[self.n_sources - 1], 0, sizeof(Source))


cdef void _count(Source source, int64_t* counts, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef int64_t if_missing = (source.filling != 0) + (source.missing_column >= 0)
    cdef Py_ssize_t row
    cdef double number
    if source.numbers != NULL:
        for row in range(start, stop):
            number = source.numbers[row]
            counts[row] += if_missing if isnan(number) else <int64_t>(number != 0)
    elif source.columns != NULL:
        for row in range(start, stop):
            counts[row] += source.columns[row] >= 0
    else:
        for row in range(start, stop):
            counts[row] += source.bounds[row + 1] - source.bounds[row]


cdef void _fill(
    Source source, Py_ssize_t first, Py_ssize_t size, int64_t* ends, int32_t* indices,
    double* values,
) noexcept nogil:
    cdef Py_ssize_t at
    cdef int64_t entry
    cdef double number, filled
    if source.numbers != NULL:
        for at in range(size):
            number = source.numbers[first + at]
            filled = source.filling if isnan(number) else number
            if filled != 0:
                _append(&ends[at], indices, values, source.column, filled / source.unit)
            if isnan(number) and source.missing_column >= 0:
                _append(&ends[at], indices, values, source.missing_column, 1)
    elif source.columns != NULL:
        for at in range(size):
            if source.columns[first + at] >= 0:
                _append(&ends[at], indices, values, source.columns[first + at], 1)
    else:
        for at in range(size):
            for entry in range(source.bounds[first + at], source.bounds[first + at + 1]):
                _append(
                    &ends[at], indices, values, source.column + source.indices[entry],
                    source.values[entry],
                )


cdef inline void _append(
    int64_t* end, int32_t* indices, double* values, int32_t column, double value
) noexcept nogil:
    indices[end[0]], values[end[0]] = column, value
    end[0] += 1
