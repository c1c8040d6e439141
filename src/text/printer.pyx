"""Prints ranges of rows as lines of text."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from core.arrays cimport doubles, int64s, uint8s
from core.rows cimport Row, Rows, column, row_at, rows_of, value
from text.powers cimport compute_powers
from text.printing cimport (
    LONGEST_NUMBER, OVERRUN, print_double, print_integer, print_rounded, print_unsigned,
)

compute_powers()

cdef enum:
    FIELD = LONGEST_NUMBER + 1
    ENTRY = 11 + FIELD


def delimited(
    table, char separator, int precision, bint trailing, Py_ssize_t start, Py_ssize_t stop
):
    """The rows of a float64 array with at least one column, as an array of bytes.

    With `trailing`, the separator follows a row's last number too.
    """
    cdef const double* numbers = doubles(table)
    cdef uint64_t bits
    cdef Py_ssize_t i, p, width = table.shape[1]
    text = np.empty((stop - start) * (width * FIELD + 1) + OVERRUN, np.uint8)
    cdef char* origin = <char*>uint8s(text)
    cdef char* out = origin
    with nogil:
        for i in range(start, stop):
            for p in range(i * width, (i + 1) * width):
                memcpy(&bits, numbers + p, 8)
                out = print_rounded(out, numbers[p], precision) if bits else follow(out, c"0")
                out = follow(out, separator)
            out = follow(out - 1 + trailing, c"\n")
    return text[:out - origin]


def svmlight(matrix, labels, label_bounds, qids, bint from_one, Py_ssize_t start, Py_ssize_t stop):
    """Rows in svmlight's form, as an array of bytes. `labels` are int64 or float64, in CSR form."""
    cdef Rows rows = rows_of(matrix)
    cdef const int64_t* bounds = int64s(label_bounds)
    cdef const int64_t* queries = int64s(qids)
    cdef const int64_t* integers = int64s(labels) if labels.dtype.kind == "i" else NULL
    cdef const double* reals = NULL if integers else doubles(labels)
    cdef Py_ssize_t i, p, room = OVERRUN + FIELD * (bounds[stop] - bounds[start])
    for i in range(start, stop):
        room += FIELD + ENTRY * (rows.stops[i] - rows.starts[i])
    text = np.empty(room, np.uint8)
    cdef char* origin = <char*>uint8s(text)
    cdef char* out = origin
    cdef char* line
    with nogil:
        for i in range(start, stop):
            line = out
            for p in range(bounds[i], bounds[i + 1]):
                out = print_integer(out, integers[p]) if integers else print_double(out, reals[p])
                out = follow(out, c"," if p + 1 < bounds[i + 1] else c" ")
            if queries:
                memcpy(out, b"qid:", 4)
                out = follow(print_integer(out + 4, queries[i]), c" ")
            out = print_entries(out, row_at(&rows, i), from_one)
            if out == line:  # a blank line would not be read as a row
                out = follow(print_unsigned(out, from_one), c":")
                out = follow(print_unsigned(out, 0), c" ")
            follow(out - 1, c"\n")
    return text[:out - origin]


cdef char* print_entries(char* out, Row row, bint from_one) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(row.size):
        if row.columns or value(row, p) != 0:
            out = follow(print_unsigned(out, column(row, p) + from_one), c":")
            out = follow(print_double(out, value(row, p)), c" ")
    return out


cdef inline char* follow(char* out, char character) noexcept nogil:
    out[0] = character
    return out + 1
