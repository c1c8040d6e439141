"""A seeded shuffle that keeps no state."""

from libc.stdint cimport int32_t, uint64_t

from core.arrays cimport int32s


def shuffle(order, uint64_t seed):
    """Fisher-Yates, in place, on the high bits of Knuth's linear congruential generator."""
    cdef int32_t* items = int32s(order)
    cdef Py_ssize_t i, j, size = len(order)
    with nogil:
        for i in range(1, size):
            seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
            j = ((seed >> 32) * (i + 1)) >> 32
            items[i], items[j] = items[j], items[i]
