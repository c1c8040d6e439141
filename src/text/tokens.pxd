"""Tokens as spans of UTF-8, and their hash, which docs/model-file.md fixes for good."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from text.buffers cimport Buffer


cdef extern from * nogil:
    """
    static inline uint64_t fm_little_endian(const void* bytes) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(word) : word;
    }
    """
    uint64_t little_endian "fm_little_endian"(const void* bytes)
    ctypedef unsigned long long uint128_t "unsigned __int128"


cdef enum:
    PADDING = 16  # strings are read this many bytes at a time, so as many must follow the last


cdef struct Span:
    int64_t start
    int64_t stop


cdef struct Tokens:
    Buffer bytes
    Buffer spans
    Buffer values  # a double each, for names
    Py_ssize_t n_bytes
    Py_ssize_t size


cdef inline uint64_t mix(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint128_t product = <uint128_t>(a ^ 0x9E3779B97F4A7C15ULL) * (b ^ 0xB7E151628AED2A6BULL)
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint64_t _head(const uint8_t* bytes, int64_t size) noexcept nogil:
    """Up to 8 of `size` bytes. Lengths are unpredictable, so there is no branch."""
    cdef int half = 4 * min(max(size, 0), 8)  # a shift by all 64 bits would be undefined
    return little_endian(bytes) & ~(~0ULL << half << half)


cdef inline uint64_t hash_of(const uint8_t* bytes, int64_t size) noexcept nogil:
    cdef uint64_t state = mix(size, 0)
    while True:
        state = mix(_head(bytes, size), _head(bytes + 8, size - 8) ^ state)
        if size <= PADDING:
            return state
        bytes, size = bytes + PADDING, size - PADDING


cdef inline bint are_equal(const uint8_t* a, const uint8_t* b, int64_t size) noexcept nogil:
    while True:
        if (_head(a, size) ^ _head(b, size)) | (_head(a + 8, size - 8) ^ _head(b + 8, size - 8)):
            return False
        if size <= PADDING:
            return True
        a, b, size = a + PADDING, b + PADDING, size - PADDING


cdef inline int put_utf8(uint8_t* out, uint32_t code) noexcept nogil:
    """Returns the number of bytes. A surrogate is written as any other code point."""
    cdef int i, size
    if code < 0x80:
        out[0] = code
        return 1
    size = 2 + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = <uint8_t>(0xFF00 >> size | code)
    return size


cdef extern from "Python.h" nogil:  # these only read a string, which cannot change
    bint is_ascii "PyUnicode_IS_ASCII"(void* text)
    int width_of "PyUnicode_KIND"(void* text)
    void* data_of "PyUnicode_DATA"(void* text)
    Py_ssize_t length_of "PyUnicode_GET_LENGTH"(void* text)
    uint32_t code_at "PyUnicode_READ"(int width, const void* data, Py_ssize_t index)
