"""What the rows between each pair of `bounds` have in common, and their weighted sum."""

from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

from core.arrays cimport doubles, int32s, int64s
from core.rows cimport Row, Rows, column, row_add, row_at, rows_of, value


cdef struct Shared:
    # For each column of a group's first row, the value nearest to zero in the range of the group's.
    Row first
    double* values
    double* next_values
    int32_t* slots  # a hash table of the first row's places, or -1
    int shift


cdef inline uint32_t _slot(const Shared* shared, int32_t j) noexcept nogil:
    cdef uint32_t slot = (<uint32_t>j * <uint32_t>2654435761U) >> shared.shift
    while shared.slots[slot] >= 0 and shared.first.columns[shared.slots[slot]] != j:
        slot = (slot + 1) & (<uint32_t>0xFFFFFFFFU >> shared.shift)
    return slot


cdef inline Py_ssize_t _place(const Shared* shared, Row row, Py_ssize_t p) noexcept nogil:
    return shared.slots[_slot(shared, row.columns[p])] if row.columns else p


cdef bint _find(Shared* shared, const Rows* rows, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Whether these rows, two or more, share anything. Most sparse ones soon fail to."""
    cdef Row row = row_at(rows, start)
    cdef Py_ssize_t i, p, place, n_slots = 2
    cdef double held, x
    cdef bint any_left = False
    shared.first, shared.shift = row, 31
    while row.columns != NULL and n_slots < 4 * row.size and shared.shift:
        n_slots, shared.shift = 2 * n_slots, shared.shift - 1
    for p in range(n_slots):
        shared.slots[p] = -1
    for p in range(row.size):
        shared.values[p] = value(row, p)
        if row.columns:
            shared.slots[_slot(shared, row.columns[p])] = p
    for i in range(start + 1, stop):
        row, any_left = row_at(rows, i), False
        for p in range(shared.first.size):
            shared.next_values[p] = 0
        for p in range(row.size):
            place = _place(shared, row, p)
            if place >= 0:
                held, x = shared.values[place], value(row, p)
                held = min(max(x, min(held, 0)), max(held, 0))
                shared.next_values[place] = held
                any_left |= held != 0
        shared.values, shared.next_values = shared.next_values, shared.values
        if not any_left:
            break
    return any_left


def remove_shared(matrix, bounds, Py_ssize_t longest, out, Py_ssize_t start, Py_ssize_t stop):
    """Copy the rows to the matrix `out`, less what their group shares. Says whether any does.

    Without `out`, it only looks. No row has more than `longest` entries, or names a column twice.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const int64_t* b = int64s(bounds)
    numbers, slots = np.empty(2 * longest + 1), np.empty(8 * longest + 2, np.int32)
    cdef Shared shared = Shared(
        rows.entries, doubles(numbers), doubles(numbers) + longest, int32s(slots), 0
    )
    cdef Rows copy = rows if out is None else rows_of(out)
    cdef bint copies = out is not None, shares, any_shares = False
    cdef Py_ssize_t g, i
    with nogil:
        for g in range(start, stop):
            shares = _find(&shared, &rows, b[g], b[g + 1])
            any_shares |= shares
            if shares and not copies:
                break
            for i in range(b[g], b[g + 1] if copies else 0):
                _copy(row_at(&rows, i), &shared if shares else NULL, &copy, i)
    return any_shares


cdef inline void _copy(Row row, const Shared* shared, Rows* out, Py_ssize_t i) noexcept nogil:
    """A sparse row drops its zeros, and leaves the rest of its room as it was."""
    cdef Py_ssize_t p, place, end = out.starts[i]
    cdef double x
    for p in range(row.size):
        place = _place(shared, row, p) if shared else -1
        x = value(row, p) - (shared.values[place] if place >= 0 else 0)
        end = _put(out, end, column(row, p), x)
    (<int64_t*>out.stops)[i] = end


cdef inline Py_ssize_t _put(Rows* out, Py_ssize_t end, Py_ssize_t j, double x) noexcept nogil:
    if out.entries.columns:
        if not x:
            return end
        (<int32_t*>out.entries.columns)[end] = j
    if out.entries.doubles:
        (<double*>out.entries.doubles)[end] = x
    return end + 1


def combine(matrix, bounds, amounts, out, Py_ssize_t start, Py_ssize_t stop):
    """Each row of the matrix `out` becomes the sum of amounts * rows over a group."""
    cdef Rows rows = rows_of(matrix), sums = rows_of(out)
    cdef const int64_t* b = int64s(bounds)
    cdef const double* a = doubles(amounts)
    scratch = np.zeros(matrix.n_columns)
    cdef double* totals = doubles(scratch)
    cdef Py_ssize_t g, i, j, p, end
    cdef Row row
    with nogil:
        for g in range(start, stop):
            end = sums.starts[g]
            for i in range(b[g], b[g + 1]):
                row_add(row_at(&rows, i), a[i], totals)
            for i in range(b[g], b[g + 1] if rows.entries.columns else b[g] + 1):
                row = row_at(&rows, i)
                for p in range(row.size):
                    j = column(row, p)
                    end, totals[j] = _put(&sums, end, j, totals[j]), 0
            (<int64_t*>sums.stops)[g] = end
