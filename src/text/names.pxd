"""Spells a dict or a list as tokens with values: `name`, `field=value`, and crosses of those.

`plain` is features/plain.py, which converts or refuses all but the usual types.
"""

cimport numpy as cnp
from libc.math cimport isinf, isnan
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from text.buffers cimport Buffer, reserve
from text.tokens cimport PADDING, Span, Tokens, code_at, data_of, is_ascii, put_utf8, width_of


cdef enum:
    JOINT = 0xFF  # between the parts of a cross; no UTF-8 has this byte
    LARGEST_CROSS = 1 << 24


cdef inline int spell_list(Tokens* out, names, plain) except -1:
    for name in names:
        _write(out, _name(name, plain))
        _close(out, 1)
    return 0


cdef inline int spell_dict(Tokens* out, dict row, dict fields, Buffer* found, plain) except -1:
    """`found` gets the span of tokens of each of the numbered `fields`."""
    cdef Span* spans = <Span*>reserve(found, sizeof(Span) * len(fields), 0)
    cdef Py_ssize_t first
    memset(spans, 0, sizeof(Span) * len(fields))
    for key, value in row.items():
        first = out.size
        name = _name(key, plain)
        if not _is_plain(value):
            value = plain.value(name, value)
        _spell_field(out, name, value)
        if fields and (number := fields.get(name)) is not None:
            spans[<Py_ssize_t>number] = Span(first, out.size)
    return 0


cdef inline object _name(key, plain):
    if isinstance(key, str):
        return key
    return str(key) if type(key) is int else plain.name(key)


cdef inline bint _is_plain(value) except -1:
    if not isinstance(value, list):
        return value is None or isinstance(value, (str, int, float, cnp.integer, cnp.floating))
    for item in <list>value:
        if not isinstance(item, str):
            return False
    return True


cdef inline int _spell_field(Tokens* out, name, value) except -1:
    cdef double number
    if isinstance(value, str):
        _spell_level(out, name, value)
    elif isinstance(value, list):
        for item in <list>value:
            _spell_level(out, name, item)
    elif value is not None and value is not False:
        number = value
        if isinf(number):
            raise ValueError(f"the value of {name!r} is {value}")
        if number and not isnan(number):
            _write(out, name)
            _close(out, number)
    return 0


cdef inline int _spell_level(Tokens* out, name, level) except -1:
    _write(out, name)
    _room(out, 1)[0] = ord("=")
    out.n_bytes += 1
    _write(out, level)
    return _close(out, 1)


cdef inline int spell_cross(
    Tokens* out, const Span* found, const int32_t* fields, Py_ssize_t n_fields
) except -1:
    """A token for each way to take one from every field, with the product of their values."""
    cdef Py_ssize_t k, way, rest, token, size
    cdef double value, n_ways = 1
    cdef uint8_t* room
    cdef Span span
    for k in range(n_fields):
        n_ways *= found[fields[k]].stop - found[fields[k]].start
    if n_ways > LARGEST_CROSS:
        raise ValueError(f"a cross has {n_ways:,.0f} names, and the limit is {LARGEST_CROSS:,}")
    for way in range(<Py_ssize_t>n_ways):
        value, rest = 1, way
        for k in range(n_fields):
            token = found[fields[k]].start
            if rest:
                size = found[fields[k]].stop - token
                token, rest = token + rest % size, rest // size
            span = (<Span*>out.spans.data)[token]
            size = span.stop - span.start
            room = _room(out, size + 1)
            memcpy(room, out.bytes.data + span.start, size)
            room[size] = JOINT
            out.n_bytes += size + (k + 1 < n_fields)
            value *= (<double*>out.values.data)[token]
        _close(out, value)
    return 0


cdef inline uint8_t* _room(Tokens* out, Py_ssize_t size) except NULL:
    return <uint8_t*>reserve(&out.bytes, out.n_bytes + size + PADDING, out.n_bytes) + out.n_bytes


cdef inline int _write(Tokens* out, string) except -1:
    if not isinstance(string, str):
        raise TypeError(f"a {type(string).__name__} only poses as a string")
    cdef Py_ssize_t i, length = len(<str>string), size = 0
    cdef void* text = <void*>string
    cdef uint8_t* room = _room(out, 4 * length)
    if is_ascii(text):
        memcpy(room, data_of(text), length)
        size = length
    else:
        for i in range(length):
            size += put_utf8(room + size, code_at(width_of(text), data_of(text), i))
    out.n_bytes += size
    return 0


cdef inline int _close(Tokens* out, double value) except -1:
    """What was written since the last token becomes the next."""
    cdef Py_ssize_t n = out.size
    cdef Span* spans = <Span*>reserve(&out.spans, sizeof(Span) * (n + 1), sizeof(Span) * n)
    spans[n] = Span(spans[n - 1].stop if n else 0, out.n_bytes)
    (<double*>reserve(&out.values, 8 * (n + 1), 8 * n))[n] = value
    out.size += 1
    return 0
