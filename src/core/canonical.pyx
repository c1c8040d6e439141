"""Puts the rows of a CSR matrix in order of column."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from core.arrays cimport doubles, int32s, int64s


cdef enum:
    SHORT = 32  # keys that are sorted faster by comparing every pair, which takes no branch
    DIGIT_BITS = 8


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
            if size <= SHORT:
                order = rank_sort(keys, keys + longest, size)
            else:
                order = radix_sort(keys, keys + longest, size)
            for p in range(size):
                if p and order[p] >> 32 == order[p - 1] >> 32:
                    data[kept - 1] += row[<uint32_t>order[p]]
                else:
                    columns[kept], data[kept] = order[p] >> 32, row[<uint32_t>order[p]]
                    kept += 1
            start, bounds[i + 1] = bounds[i + 1], kept


cdef const int64_t* rank_sort(const int64_t* keys, int64_t* out, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t p, other, rank
    for p in range(size):
        rank = 0
        for other in range(size):
            rank += keys[other] < keys[p]
        out[rank] = keys[p]
    return out


cdef const int64_t* radix_sort(int64_t* keys, int64_t* spare, Py_ssize_t size) noexcept nogil:
    """By the upper halves, and stable. Returns whichever of the two arrays ends up sorted."""
    cdef int64_t any_bits = 0
    cdef int turn, n_turns, width, n_bits = 1
    cdef Py_ssize_t p
    for p in range(size):
        any_bits |= keys[p]
    while any_bits >> 32 >> n_bits:
        n_bits += 1
    n_turns = (n_bits + DIGIT_BITS - 1) // DIGIT_BITS
    width = (n_bits + n_turns - 1) // n_turns
    for turn in range(n_turns):
        deal(keys, spare, size, 32 + turn * width, 1 << width)
        keys, spare = spare, keys
    return keys


cdef inline void deal(
    const int64_t* keys, int64_t* out, Py_ssize_t size, int shift, int base
) noexcept nogil:
    """In the order of one digit."""
    cdef uint32_t places[1 << DIGIT_BITS]
    cdef uint32_t total = 0
    cdef Py_ssize_t p, digit
    memset(places, 0, base * sizeof(uint32_t))
    for p in range(size):
        places[keys[p] >> shift & base - 1] += 1
    for digit in range(base):
        places[digit], total = total, total + places[digit]
    for p in range(size):
        digit = keys[p] >> shift & base - 1
        out[places[digit]] = keys[p]
        places[digit] += 1
