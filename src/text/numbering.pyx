"""The owner of a table of keys, which a vocabulary fills, merges and stores."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

import numpy as np

from core.arrays cimport int32s, int64s, uint8s
from text.buffers cimport adopt, reserve, view
from text.keys cimport Keys, find_pairs, find_strings, release_keys, resize
from text.tokens cimport PADDING, Span

cnp.import_array()


@cython.final
@cython.auto_pickle(False)
cdef class Table:
    """Numbered strings or pairs. It grows up to a `limit`, or is fixed, and reads `arrays`."""

    cdef Keys keys

    def __cinit__(self, bint holds_strings, uint32_t limit=0, arrays=None):
        cdef Keys* keys = &self.keys
        keys.holds_strings = holds_strings
        if arrays is None:
            keys.limit = limit
            resize(keys, 4)
            return
        slots, stored = arrays[:2]
        size, bits = len(stored) - holds_strings, len(slots).bit_length() - 1
        is_typed = int32s(slots) != NULL and int64s(stored) != NULL
        is_sized = 0 < bits <= 32 and len(slots) == 1 << bits and 0 <= size < min(len(slots), 2**31)
        if not (is_typed and is_sized):
            raise ValueError("The slots of a vocabulary do not suit its keys.")
        keys.size, keys.mask, keys.shift = size, len(slots) - 1, 64 - bits
        adopt(&keys.slots, slots)
        adopt(&keys.keys, stored)
        if holds_strings and uint8s(arrays[2]):
            adopt(&keys.bytes, arrays[2])
        keys.n_bytes = keys.bytes.capacity - PADDING

    def __dealloc__(self):
        release_keys(&self.keys)

    def __len__(self):
        return self.keys.size

    def pointer(self):
        """For an encoder, which must keep the table alive."""
        return PyCapsule_New(&self.keys, "Keys", NULL)

    def arrays(self):
        """The slots, the keys and, of strings, their bytes."""
        cdef Keys* keys = &self.keys
        slots = view(&keys.slots, 4 * (<Py_ssize_t>keys.mask + 1), np.int32)
        stored = view(&keys.keys, 8 * (<Py_ssize_t>keys.size + keys.holds_strings), np.int64)
        if not keys.holds_strings:
            return slots, stored
        if keys.limit:
            reserve(&keys.bytes, keys.n_bytes + PADDING, keys.n_bytes)
            memset(keys.bytes.data + keys.n_bytes, 0, PADDING)
        return slots, stored, view(&keys.bytes, keys.n_bytes + PADDING, np.uint8)

    def add_strings(self, padded, spans):
        """The number of each (start, stop) of the bytes."""
        cdef const uint8_t* source = uint8s(padded)
        cdef const Span* bounds = <const Span*>int64s(spans)
        cdef Py_ssize_t size = len(spans)
        numbers = np.empty(size, np.int32)
        cdef int32_t* out = int32s(numbers)
        with nogil:
            find_strings(&self.keys, source, bounds, size, out)
        return numbers

    def add_pairs(self, firsts, lasts):
        """The number of each pair, written over `firsts`."""
        cdef int32_t* out = int32s(firsts)
        cdef const int32_t* ends = int32s(lasts)
        cdef Py_ssize_t size = len(firsts)
        with nogil:
            find_pairs(&self.keys, out, ends, size, out)
        return firsts
