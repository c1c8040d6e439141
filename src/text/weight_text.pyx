"""Parses numbers that white space separates, of which most may be `0`.

A range of the text takes the words that start in it. The text ends in white space and `PADDING`.
"""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp

from core.arrays cimport doubles, int64s
from text.decimals cimport READ_AHEAD, Decimal, read_decimal, to_double
from text.powers cimport compute_powers, rarely

compute_powers()
PADDING = READ_AHEAD

cdef enum:
    TILE = 192  # bytes whose count fits in a byte, in whole vectors


cdef inline bint _is_space(char character) noexcept nogil:
    return (character == c" ") | (<uint8_t>(character - c"\t") < 5)


cdef inline bint _starts_word(const char* text) noexcept nogil:
    return _is_space((text - 1)[0]) & (_is_space(text[0]) ^ 1)


def count(const uint8_t[::1] text, Py_ssize_t start, Py_ssize_t stop):
    """The words of a range."""
    cdef const char* characters = <const char*>&text[0]
    cdef Py_ssize_t p, total = start == 0 < stop and not _is_space(characters[0])
    cdef uint8_t in_tile
    start = max(start, 1)
    with nogil:
        while start + TILE <= stop:
            in_tile = 0
            for p in range(TILE):
                in_tile += _starts_word(characters + start + p)
            total += in_tile
            start += TILE
        for p in range(start, stop):
            total += _starts_word(characters + p)
    return total


def parse(
    const uint8_t[::1] text, Py_ssize_t start, Py_ssize_t stop, int64_t first, int64_t limit,
    values, places,
):
    """Read a range's words, numbered from `first`, up to `limit` or one that is no finite number.

    Those that are not zero go to `values`: at their own numbers or, with `places` to take those,
    one after another. Returns the next word's number, how many were kept, and the position reached.
    """
    cdef const char* origin = <const char*>&text[0]
    cdef const char* at = origin + start
    cdef const char* end = origin + stop
    cdef const char* after
    cdef double* out = doubles(values)
    cdef int64_t* numbers = int64s(places)
    cdef int64_t word = first, n_kept = 0
    cdef Decimal decimal
    cdef double value
    with nogil:
        while start and not _is_space((at - 1)[0]):
            at += 1
        while at < end:
            if _is_space(at[0]):
                at += 1
                continue
            if rarely(word >= limit):
                break
            if not memcmp(at, b"0 ", 2):
                if not memcmp(at, b"0 0 0 0 ", 8) and at + 8 <= end and word + 4 <= limit:
                    at, word = at + 8, word + 4
                else:
                    at, word = at + 2, word + 1
                continue
            after = read_decimal(at, &decimal)
            if rarely(not after or not _is_space(after[0])):
                break
            value = to_double(&decimal, at)
            if rarely(not isfinite(value)):
                break
            if not numbers:
                out[word] = value
            elif value:
                numbers[n_kept], out[n_kept] = word, value
                n_kept += 1
            at, word = after + 1, word + 1
    return word, n_kept, at - origin
