"""Seeded random orders, from the high bits of Knuth's linear congruential generator."""

from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from core.arrays cimport floats, int32s


def draw(visits, uint64_t seed):
    """A shuffled list that names i `visits[i]` times, a fraction being rounded at random."""
    cdef const float* wanted = floats(visits)
    cdef Py_ssize_t i, n, size = 0, n_items = len(visits)
    cdef int64_t owed = seed >> 48  # in 65,536ths, so that no rounding can overrun `order`
    for i in range(n_items):
        size += <int32_t>(wanted[i] * 65536)
    order = np.empty(((size + owed) >> 16) + 2, np.int32)
    cdef int32_t* items = int32s(order)
    with nogil:
        size = 0
        for i in range(n_items):
            owed += <int32_t>(wanted[i] * 65536)
            items[size] = items[size + 1] = i  # the usual counts need no branch
            for n in range(size + 2, owed >> 16):
                items[n] = i
            size = owed >> 16
        for i in range(1, size):  # Fisher-Yates
            seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
            n = ((seed >> 32) * (i + 1)) >> 32
            items[i], items[n] = items[n], items[i]
    return order[:size]
