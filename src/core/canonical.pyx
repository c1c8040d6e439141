"""Puts the rows of a CSR matrix in order of column."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from core.arrays cimport doubles, int32s, int64s


def sort_and_sum(indptr, indices, values):
    """Sort each row in place, adding up a repeated column in the order of its entries."""
    cdef Py_ssize_t longest = np.diff(indptr).max(initial=0), n_rows = len(indptr) - 1
    key_room, value_room = np.empty(2 * longest, np.int64), np.empty(longest)
    cdef int64_t* bounds = int64s(indptr)
    cdef int32_t* columns = int32s(indices)
    cdef double* data = doubles(values)
    cdef int64_t* keys = int64s(key_room)
    cdef double* row = doubles(value_room)
    cdef const int64_t* order
    cdef Py_ssize_t i, p, size, start = 0, kept = 0
    with nogil:
        for i in range(n_rows):
            size = bounds[i + 1] - start
            memcpy(row, data + start, size * sizeof(double))
            for p in range(size):
                keys[p] = <int64_t>columns[start + p] << 32 | p
            order = merge_sort(keys, keys + longest, size)
            for p in range(size):
                if p and order[p] >> 32 == order[p - 1] >> 32:
                    data[kept - 1] += row[<uint32_t>order[p]]
                else:
                    columns[kept], data[kept] = order[p] >> 32, row[<uint32_t>order[p]]
                    kept += 1
            start, bounds[i + 1] = bounds[i + 1], kept


cdef const int64_t* merge_sort(int64_t* keys, int64_t* spare, Py_ssize_t size) noexcept nogil:
    """Returns whichever of the two arrays ends up sorted."""
    cdef Py_ssize_t start, run = 1
    while run < size:
        start = 0
        while start < size:
            merge(keys, spare, start, min(start + run, size), min(start + 2 * run, size))
            start += 2 * run
        keys, spare = spare, keys
        run *= 2
    return keys


cdef inline void merge(
    const int64_t* keys, int64_t* out, Py_ssize_t left, Py_ssize_t middle, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t p, right = middle
    cdef bint from_right
    out += left
    while left < middle and right < stop:
        from_right = keys[right] < keys[left]
        out[0] = min(keys[left], keys[right])
        out, left, right = out + 1, left + 1 - from_right, right + from_right
    if right < stop:
        left, middle = right, stop
    for p in range(middle - left):
        out[p] = keys[left + p]
