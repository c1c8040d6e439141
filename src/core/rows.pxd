"""One view of a matrix's rows, sparse or dense, and the products of a row with weights.

The hot loops are compiled once for each type of entry, and chosen once a row.
"""

from libc.stdint cimport int32_t, int64_t

from core.arrays cimport doubles, floats, int32s, int64s, is_single
from core.simd cimport add_beyond, add_scaled, dot, dot_mixed, prefetch, real, total

ctypedef fused entry:
    float
    double
    char  # stands for a row of ones

cdef enum:
    AHEAD = 96  # entries: about one trip to memory
    GATHER = 512


cdef struct Row:
    Py_ssize_t size
    const int32_t* columns  # NULL in a dense row
    const int32_t* upcoming  # `size` columns that are needed soon, for loops to prefetch
    const double* doubles
    const float* floats  # both NULL when every value is 1


cdef struct Rows:
    const int64_t* starts
    const int64_t* stops
    int64_t n_stored
    Row entries


cdef inline Rows rows_of(object matrix):
    cdef Rows rows
    values = matrix.values
    rows.starts, rows.stops = int64s(matrix.starts), int64s(matrix.stops)
    rows.entries = Row(0, int32s(matrix.columns), NULL, NULL, NULL)
    rows.n_stored = len(matrix.columns) if rows.entries.columns else 0
    if is_single(values):
        rows.entries.floats = floats(values)
    else:
        rows.entries.doubles = doubles(values)
    return rows


cdef inline Row row_at(const Rows* rows, Py_ssize_t i) noexcept nogil:
    """For a walk in the order of storage."""
    return row_before(rows, i, rows.starts[i] + AHEAD)


cdef inline Row row_before(const Rows* rows, Py_ssize_t i, int64_t next_entry) noexcept nogil:
    cdef Row row = rows.entries
    cdef int64_t start = rows.starts[i]
    row.size = rows.stops[i] - start
    if row.columns:
        row.upcoming = row.columns + min(next_entry, rows.n_stored - row.size)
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
    for offset in range(0, size, 64):
        prefetch(<const char*>start + offset)
    prefetch(<const char*>start + size - 1)


cdef inline void prefetch_row(Row row) noexcept nogil:
    """Fetch the head of a row; the hardware follows a long one by itself."""
    cdef Py_ssize_t size = min(row.size, 384)
    if row.columns:
        prefetch_bytes(row.columns, size * sizeof(int32_t))
    if row.doubles:
        prefetch_bytes(row.doubles, size * sizeof(double))
    if row.floats:
        prefetch_bytes(row.floats, size * sizeof(float))


cdef inline void prefetch_rest(
    Row row, Py_ssize_t first, const void* table, Py_ssize_t stride
) noexcept nogil:
    """Fetch a row's lines of a table, past the `first` that were a shorter row's `upcoming`."""
    cdef Py_ssize_t p, offset
    for p in range(first, row.size if row.columns else 0):
        for offset in range(0, stride, 64):
            prefetch(<const char*>table + row.columns[p] * stride + offset)


cdef inline double entry_at(const entry* values, Py_ssize_t p) noexcept nogil:
    return 1 if entry is char else values[p]


cdef inline double row_dot(Row row, const real* weights) noexcept nogil:
    """row . weights"""
    if row.doubles:
        return _dot(row, row.doubles, weights)
    if row.floats:
        return _dot(row, row.floats, weights)
    return _dot(row, <char*>NULL, weights)


cdef inline real _dot(Row row, const entry* values, const real* weights) noexcept nogil:
    cdef real gathered[GATHER]
    cdef real result = 0
    cdef Py_ssize_t p, size, first = 0
    if not row.columns:
        return _dense_dot(values, weights, row.size)
    # A loop that only fetches keeps more cache misses in flight than one that also multiplies.
    while row.size - first > 32:
        size = min(row.size - first, GATHER)
        for p in range(size):
            prefetch(weights + row.upcoming[first + p])
            gathered[p] = weights[row.columns[first + p]]
        result += _dense_dot(values + first, &gathered[0], size)
        first += size
    for p in range(first, row.size):
        prefetch(weights + row.upcoming[p])
        result += <real>entry_at(values, p) * weights[row.columns[p]]
    return result


cdef inline real _dense_dot(const entry* a, const real* b, Py_ssize_t size) noexcept nogil:
    if entry is char:
        return total(b, size)
    elif entry is real:
        return dot(a, b, size)
    elif entry is float:
        return dot_mixed(a, b, size)
    else:
        return dot_mixed(b, a, size)


cdef inline void row_add(Row row, real scale, real* weights) noexcept nogil:
    """weights += scale * row"""
    if row.doubles:
        _add(row, row.doubles, scale, weights)
    elif row.floats:
        _add(row, row.floats, scale, weights)
    else:
        _add(row, <char*>NULL, scale, weights)


cdef inline void _add(Row row, const entry* values, real scale, real* weights) noexcept nogil:
    cdef Py_ssize_t p
    if row.columns:
        for p in range(row.size):
            prefetch(weights + row.upcoming[p])
            weights[row.columns[p]] += scale * <real>entry_at(values, p)
    else:
        for p in range(row.size):
            weights[p] += scale * <real>entry_at(values, p)


cdef inline Py_ssize_t _block(
    Row row, const entry* values, real* weights, Py_ssize_t width, real* vector, bint spread,
    real threshold, Py_ssize_t lanes,
) noexcept nogil:
    """`lanes` is a constant at each call, which keeps the classes in vector registers."""
    cdef real low[16]
    cdef real high[16]
    cdef Py_ssize_t p, k, n_low = min(lanes, 16), n_high = lanes - n_low
    cdef real* own
    cdef real x
    for k in range(n_low):
        low[k] = vector[k]
    for k in range(n_high):
        high[k] = vector[16 + k]
    for p in range(row.size):
        if row.columns:
            prefetch_bytes(weights + row.upcoming[p] * width, lanes * sizeof(real))
        own, x = weights + column(row, p) * width, entry_at(values, p)
        if spread:
            add_scaled(own, x, &low[0], n_low)
            add_scaled(own + 16, x, &high[0], n_high)
        elif threshold:
            add_beyond(&low[0], x, own, threshold, n_low)
            add_beyond(&high[0], x, own + 16, threshold, n_high)
        else:
            add_scaled(&low[0], x, own, n_low)
            add_scaled(&high[0], x, own + 16, n_high)
    if not spread:
        for k in range(n_low):
            vector[k] = low[k]
        for k in range(n_high):
            vector[16 + k] = high[k]
    return lanes


cdef inline void _cover(
    Row row, const entry* values, real* weights, Py_ssize_t width, real* vector, bint spread,
    real threshold,
) noexcept nogil:
    """Cover `width` classes with the widest blocks that fit."""
    cdef Py_ssize_t left, k = 0
    while k < width:
        left = width - k
        if left >= 32:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 32)
        elif left >= 24:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 24)
        elif left >= 20:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 20)
        elif left >= 16:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 16)
        elif left >= 8:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 8)
        elif left >= 4:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 4)
        elif left >= 2:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 2)
        else:
            k += _block(row, values, weights + k, width, vector + k, spread, threshold, 1)


cdef inline void _blocks(
    Row row, real* weights, Py_ssize_t width, real* vector, bint spread, real threshold
) noexcept nogil:
    if row.doubles:
        _cover(row, row.doubles, weights, width, vector, spread, threshold)
    elif row.floats:
        _cover(row, row.floats, weights, width, vector, spread, threshold)
    else:
        _cover(row, <char*>NULL, weights, width, vector, spread, threshold)


cdef inline void row_gather(
    Row row, const real* weights, Py_ssize_t width, real* scores
) noexcept nogil:
    """scores += row @ weights, for weights of shape (columns, width)."""
    if width == 1:
        scores[0] += row_dot(row, weights)
    else:
        _blocks(row, <real*>weights, width, scores, False, <real>0)


cdef inline void row_gather_beyond(
    Row row, const real* sums, real threshold, Py_ssize_t width, real* scores
) noexcept nogil:
    """scores += row @ soft_threshold(sums)"""
    _blocks(row, <real*>sums, width, scores, False, threshold)


cdef inline void row_spread(
    Row row, const real* amounts, Py_ssize_t width, real* weights
) noexcept nogil:
    """weights += outer(row, amounts)"""
    if width == 1:
        row_add(row, amounts[0], weights)
    else:
        _blocks(row, weights, width, <real*>amounts, True, <real>0)
