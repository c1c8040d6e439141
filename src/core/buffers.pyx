"""Counts a byte in a buffer, and gathers bytes whose total is not known in advance."""

from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport uint8_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy


cdef extern from * nogil:
    """
    #include <sys/mman.h>
    #include <unistd.h>
    static void fm_ask_for_huge_pages(char *start, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t offset = (size_t)start % getpagesize();
        madvise(start - offset, size + offset, MADV_HUGEPAGE);
    #endif
    }
    """
    # It covers the allocator's header too: a mapping that is split cannot be moved.
    void ask_for_huge_pages "fm_ask_for_huge_pages"(char* start, size_t size)

cdef enum:
    TILE = 192  # bytes whose count fits in a byte, in whole vectors
    SMALL = 1 << 20
    MAPPED = 1 << 26  # allocators give this much a mapping of its own


def count(bytearray text, char wanted, Py_ssize_t start, Py_ssize_t stop):
    """`text.count(wanted, start, stop)`, a vector at a time."""
    cdef const char* characters = text
    cdef Py_ssize_t p, total = 0
    cdef uint8_t in_tile
    stop = min(stop, len(text))
    while start + TILE <= stop:
        in_tile = 0
        for p in range(TILE):
            in_tile += characters[start + p] == wanted
        total += in_tile
        start += TILE
    for p in range(start, stop):
        total += characters[p] == wanted
    return total


cdef class Growing:
    """Bytes that are appended, and then read through the buffer protocol, which ends the growth.

    Spare room is never touched, so it takes no memory, and `realloc` moves a large block by
    remapping its pages, so no second copy is ever held.
    """

    cdef char* start
    cdef Py_ssize_t size, room
    cdef bint finished

    def append(self, const uint8_t[::1] piece):
        cdef Py_ssize_t size = self.size + piece.shape[0]
        if self.finished:
            raise BufferError("the bytes are in use")
        if size > self.room:
            self.resize(2 * size if size < SMALL else MAPPED * (1 + (size + size // 2) // MAPPED))
        if size > self.size:
            with nogil:
                memcpy(self.start + self.size, &piece[0], piece.shape[0])
        self.size = size

    cdef resize(self, Py_ssize_t room):
        cdef char* moved = <char*>realloc(self.start, max(room, 1))
        if not moved:
            raise MemoryError(f"Cannot allocate {room / 1073741824.0:,.1f} GiB.")
        if room > self.room and room >= MAPPED:
            ask_for_huge_pages(moved, room)
        self.start, self.room = moved, room

    def __getbuffer__(self, Py_buffer* view, int flags):
        if not self.finished:
            self.resize(self.size)
            self.finished = True
        PyBuffer_FillInfo(view, self, self.start, self.size, False, flags)

    def __dealloc__(self):
        free(self.start)
