"""Cuts a text into lower-case words or characters. features/characters.py says which is what."""

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t

from text.buffers cimport reserve
from text.tokens cimport (
    PADDING, Span, Tokens, code_at, data_of, is_ascii, length_of, put_utf8, width_of,
)


cdef enum:
    SEPARATOR = 1
    SPACE = 2
    MARK = 3
    LETTER = 4
    UNSPACED = 5  # a letter of a script that leaves no spaces between its words


cdef struct Alphabet:
    const uint32_t* traits  # of each code point: kind << 24 | lower case, or 0 until it is learnt
    PyObject* learn
    uint8_t letters[128]  # ASCII in lower case, or 0 for what is no part of a word


cdef inline uint32_t trait_of(const Alphabet* alphabet, uint32_t code) except 0 nogil:
    if not alphabet.traits[code]:
        with gil:
            (<object>alphabet.learn)(code)
    return alphabet.traits[code]


cdef inline bint needs_context(void* text) noexcept nogil:
    """Whether it has a capital sigma or a dotted capital I, which no table can lower."""
    cdef int width = width_of(text)
    cdef const void* data = data_of(text)
    cdef bint found = False
    cdef Py_ssize_t i
    for i in range(length_of(text) if width > 1 else 0):
        found |= (code_at(width, data, i) == 0x3A3) | (code_at(width, data, i) == 0x130)
    return found


cdef inline int cut(const Alphabet* alphabet, void* text, bint words, Tokens* out) except -1 nogil:
    cdef Py_ssize_t length = length_of(text)
    cdef uint8_t* bytes = <uint8_t*>reserve(&out.bytes, 4 * length + PADDING, 0)
    cdef Span* spans = <Span*>reserve(&out.spans, sizeof(Span) * (length + 1), 0)
    if not words:
        out.size = _characters(alphabet, text, bytes, spans)
    elif is_ascii(text):
        out.size = _ascii_words(alphabet, <const uint8_t*>data_of(text), length, bytes, spans)
    else:
        out.size = _words(alphabet, text, bytes, spans)
    return 0


cdef inline Py_ssize_t _ascii_words(
    const Alphabet* alphabet, const uint8_t* text, Py_ssize_t length, uint8_t* bytes, Span* spans
) noexcept nogil:
    """Branch-free: each place is written down, and kept only if a word starts or stops there."""
    cdef int64_t* edges = <int64_t*>spans
    cdef Py_ssize_t i, n_edges = 0, size = 0, inside = 0
    cdef uint8_t letter
    cdef Span span
    for i in range(length):
        letter = alphabet.letters[text[i]]
        bytes[i] = letter
        edges[n_edges] = i
        n_edges += inside ^ (letter != 0)
        inside = letter != 0
    edges[n_edges] = length
    for i in range((n_edges + 1) // 2):
        span = Span(edges[2 * i], edges[2 * i + 1])
        spans[size] = span
        size += span.stop - span.start > 1
    return size


cdef inline Py_ssize_t _words(
    const Alphabet* alphabet, void* text, uint8_t* bytes, Span* spans
) except -1 nogil:
    """A unit is a word, or one unspaced letter, with the marks that follow."""
    cdef int width = width_of(text), kind, unit = SEPARATOR
    cdef const void* data = data_of(text)
    cdef Py_ssize_t i, length = length_of(text), size = 0, first = 0
    cdef int64_t end = 0, start = 0, before = -1  # where this unit and an unspaced one before start
    cdef uint32_t trait
    for i in range(length + 1):
        trait = trait_of(alphabet, code_at(width, data, i) if i < length else 0)
        kind = trait >> 24
        if kind != MARK and not kind == unit == LETTER:
            if unit == UNSPACED and before >= 0:
                spans[size] = Span(before, end)
                size += 1
            elif (unit == UNSPACED and kind != UNSPACED) or (unit == LETTER and i - first > 1):
                spans[size] = Span(start, end)
                size += 1
            before = start if kind == unit == UNSPACED else -1
            unit, start, first = kind, end, i
        end += put_utf8(bytes + end, trait & 0xFFFFFF)
    return size


cdef inline Py_ssize_t _characters(
    const Alphabet* alphabet, void* text, uint8_t* bytes, Span* spans
) except -1 nogil:
    """Two or more characters of white space become one space."""
    cdef int width = width_of(text)
    cdef const void* data = data_of(text)
    cdef Py_ssize_t i, size = 0
    cdef int64_t end = 0
    cdef uint32_t trait
    cdef bint after_space = False
    for i in range(length_of(text)):
        trait = trait_of(alphabet, code_at(width, data, i))
        if after_space & (trait >> 24 == SPACE):
            size -= 1
            end, trait = spans[size].start, SPACE << 24 | 0x20
        after_space = trait >> 24 == SPACE
        spans[size].start = end
        end += put_utf8(bytes + end, trait & 0xFFFFFF)
        spans[size].stop = end
        size += 1
    return size
