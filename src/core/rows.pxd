"""One view of a matrix's rows, sparse or dense, and the products of a row with weights.

`column` and `value` branch on the layout. The test is the same for a whole row, so the
compiler moves it out of each loop and emits one loop a layout.
"""

from libc.stdint cimport int32_t, int64_t

from core.arrays cimport doubles, floats, int32s, int64s, is_single
from core.simd cimport add_scaled, dot, dot_mixed, prefetch, real


cdef struct Row:
    Py_ssize_t size
    const int32_t* columns  # NULL in a dense row
    const double* doubles
    const float* floats  # both NULL when every value is 1


cdef struct Rows:
    const int64_t* starts
    const int64_t* stops
    Row entries


cdef inline Rows rows_of(object matrix):
    cdef Rows rows
    values = matrix.values
    rows.starts, rows.stops = int64s(matrix.starts), int64s(matrix.stops)
    rows.entries = Row(0, int32s(matrix.columns), NULL, NULL)
    if is_single(values):
        rows.entries.floats = floats(values)
    else:
        rows.entries.doubles = doubles(values)
    return rows


cdef inline Row row_at(const Rows* rows, Py_ssize_t i) noexcept nogil:
    cdef Row row = rows.entries
    cdef int64_t start = rows.starts[i]
    row.size = rows.stops[i] - start
    if row.columns:
        row.columns += start
    if row.doubles:
        row.doubles += start
    if row.floats:
        row.floats += start
    return row


cdef inline Py_ssize_t column(Row row, Py_ssize_t p) noexcept nogil:
    return row.columns[p] if row.columns else p


cdef inline double value(Row row, Py_ssize_t p) noexcept nogil:
    if row.doubles:
        return row.doubles[p]
    return row.floats[p] if row.floats else 1


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t offset
    if start:
        for offset in range(0, size, 64):
            prefetch(<const char*>start + offset)
        prefetch(<const char*>start + size - 1)


cdef inline void prefetch_row(Row row) noexcept nogil:
    """Fetch the head of a row; the hardware follows a long one by itself."""
    cdef Py_ssize_t size = min(row.size, 128)
    prefetch_bytes(row.columns, size * sizeof(int32_t))
    prefetch_bytes(row.doubles, size * sizeof(double))
    prefetch_bytes(row.floats, size * sizeof(float))


cdef inline double row_dot(Row row, const real* weights) noexcept nogil:
    """row . weights"""
    cdef real a = 0, b = 0, c = 0, d = 0  # four sums hide the latency of each
    cdef Py_ssize_t p, whole = row.size & ~3
    if not row.columns:
        if real is float:
            if row.floats:
                return dot(row.floats, weights, row.size)
            return dot_mixed(weights, row.doubles, row.size)
        else:
            if row.floats:
                return dot_mixed(row.floats, weights, row.size)
            return dot(row.doubles, weights, row.size)
    for p in range(0, whole, 4):
        a += <real>value(row, p) * weights[row.columns[p]]
        b += <real>value(row, p + 1) * weights[row.columns[p + 1]]
        c += <real>value(row, p + 2) * weights[row.columns[p + 2]]
        d += <real>value(row, p + 3) * weights[row.columns[p + 3]]
    for p in range(whole, row.size):
        a += <real>value(row, p) * weights[row.columns[p]]
    return (a + b) + (c + d)


cdef inline void row_add(Row row, real scale, real* weights) noexcept nogil:
    """weights += scale * row"""
    cdef Py_ssize_t p
    for p in range(row.size):
        weights[column(row, p)] += scale * <real>value(row, p)


cdef inline void _block(
    Row row, real* weights, Py_ssize_t width, real* vector, bint spread, Py_ssize_t lanes
) noexcept nogil:
    """`lanes` is a constant at each call, which keeps `held` in vector registers."""
    cdef real held[32]
    cdef Py_ssize_t p, k
    for k in range(lanes):
        held[k] = vector[k]
    for p in range(row.size):
        if spread:
            add_scaled(weights + column(row, p) * width, <real>value(row, p), &held[0], lanes)
        else:
            add_scaled(&held[0], <real>value(row, p), weights + column(row, p) * width, lanes)
    if not spread:
        for k in range(lanes):
            vector[k] = held[k]


cdef inline void _blocks(
    Row row, real* weights, Py_ssize_t width, real* vector, bint spread
) noexcept nogil:
    """Cover `width` classes with blocks whose sizes are powers of two."""
    cdef Py_ssize_t k
    for k in range(0, width & ~31, 32):
        _block(row, weights + k, width, vector + k, spread, 32)
    if width & 16:
        _block(row, weights + (width & ~31), width, vector + (width & ~31), spread, 16)
    if width & 8:
        _block(row, weights + (width & ~15), width, vector + (width & ~15), spread, 8)
    if width & 4:
        _block(row, weights + (width & ~7), width, vector + (width & ~7), spread, 4)
    if width & 2:
        _block(row, weights + (width & ~3), width, vector + (width & ~3), spread, 2)
    if width & 1:
        _block(row, weights + (width & ~1), width, vector + (width & ~1), spread, 1)


cdef inline void row_gather(
    Row row, const real* weights, Py_ssize_t width, real* scores
) noexcept nogil:
    """scores += row @ weights, for weights of shape (columns, width)."""
    if width == 1:
        scores[0] += row_dot(row, weights)
    else:
        _blocks(row, <real*>weights, width, scores, False)


cdef inline void row_spread(
    Row row, const real* amounts, Py_ssize_t width, real* weights
) noexcept nogil:
    """weights += outer(row, amounts)"""
    if width == 1:
        row_add(row, amounts[0], weights)
    else:
        _blocks(row, weights, width, <real*>amounts, True)
