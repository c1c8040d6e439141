"""Lays the non-zero weights of many scores out by column, one score at a time."""

from libc.stdint cimport int32_t, int64_t

from core.arrays cimport doubles, int32s, int64s


def count(columns, out):
    """out[columns] += 1"""
    cdef const int32_t* own = int32s(columns)
    cdef int64_t* counts = int64s(out)
    cdef Py_ssize_t p
    for p in range(len(columns)):
        counts[own[p]] += 1


def append(columns, values, int32_t score, cursors, out):
    """Write each weight under its column's cursor, and move that on."""
    cdef const int32_t* own = int32s(columns)
    cdef const double* weights = doubles(values)
    cdef int64_t* cursor = int64s(cursors)
    cdef int32_t* classes = int32s(out.classes)
    cdef double* stacked = doubles(out.values)
    cdef Py_ssize_t p
    for p in range(len(columns)):
        classes[cursor[own[p]]], stacked[cursor[own[p]]] = score, weights[p]
        cursor[own[p]] += 1
