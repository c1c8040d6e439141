"""Parts the lines of fastText's format into labels and text, copying each byte once."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp

cdef const char* PREFIX = b"__label__"
cdef Py_ssize_t PREFIX_SIZE = 9


def part_lines(
    bytearray block not None, Py_ssize_t size, list labels not None, list texts not None
):
    """Appends an item to each list for every line that ends within `size` bytes.

    A line without a label gets None, and several labels are joined by spaces.
    """
    cdef const char* line = block
    cdef const char* end = line + min(size, len(block))
    cdef const char* newline = <const char*> memchr(line, c'\n', end - line)
    while newline:
        _part(line, newline, labels, texts)
        line = newline + 1
        newline = <const char*> memchr(line, c'\n', end - line)


cdef int _part(const char* start, const char* stop, list labels, list texts) except -1:
    cdef const char* word = _next_label(start, stop)
    cdef str label = None, text = ""
    cdef list names, pieces, words
    if word == stop:
        text = _stripped(start, stop)
    else:
        names, pieces = [], []
        while True:
            if text := _stripped(start, word):
                pieces.append(text)
            if word == stop:
                break
            start = word = word + PREFIX_SIZE
            while start < stop and not _is_space(start[0]):
                start += 1
            words = _stripped(word, start).split() or [""]  # Unicode has other spaces
            names.append(words[0])
            pieces += words[1:]
            word = _next_label(start, stop)
        label, text = " ".join(names), " ".join(pieces)  # joining one string does not copy it
    labels.append(label)
    texts.append(text)
    return 0


cdef const char* _next_label(const char* start, const char* stop) noexcept:
    """The first word that begins with the prefix, or `stop`."""
    cdef const char* found = <const char*> memchr(start, c'_', stop - start)
    while found and stop - found >= PREFIX_SIZE:
        if (found == start or _is_space((found - 1)[0])) and not memcmp(found, PREFIX, PREFIX_SIZE):
            return found
        found = <const char*> memchr(found + 1, c'_', stop - found - 1)
    return stop


cdef str _stripped(const char* start, const char* stop):
    while start < stop and _is_space(start[0]):
        start += 1
    while start < stop and _is_space((stop - 1)[0]):
        stop -= 1
    return PyUnicode_DecodeUTF8(start, stop - start, NULL)


cdef inline bint _is_space(char byte) noexcept:
    return byte == c' ' or c'\t' <= byte <= c'\r'
