"""Adds a row's products with a model's weights to its scores, in float64.

Neither the row nor the model is trusted: a mapped file is never scanned. Every index is checked
where it is used, and a bad one makes a score NaN, as a value that is not finite does by itself.
So one look at the scores finds every fault.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from core.simd cimport dot, dot_mixed, dot_widened, prefetch, real, total
from core.trie cimport Trie, descend, root
from serving.lanes cimport LANES, Lanes, add_lanes, clear, store

cdef enum:
    CHUNK = 256  # entries that are converted or renumbered at once, on the stack
    AHEAD = 64  # entries: about one trip to memory
    SWEEP = 32  # classes whose sums fit in registers


cdef struct Table:
    Py_ssize_t n_features, n_places, width, n_weights
    const double* doubles
    const float* floats  # one of the two is NULL
    const int64_t* bounds  # NULL when the weights are dense
    const int32_t* classes
    Trie trie  # of depth 0 when each column is its own place
    bint outgrows_cache


cdef struct Entries:
    Py_ssize_t size
    Py_ssize_t following  # entries of later rows that may be read, to prefetch for
    const int32_t* narrow
    const int64_t* wide  # both NULL in a dense row
    const double* doubles
    const float* floats  # both NULL when every value is 1


cdef struct Chunk:
    Py_ssize_t size
    const int32_t* places
    const int32_t* upcoming  # `size` places to prefetch for, or NULL
    const double* values


cdef inline Entries part(Entries entries, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    entries.following += entries.size - stop
    entries.size = stop - start
    if entries.narrow:
        entries.narrow += start
    if entries.wide:
        entries.wide += start
    if entries.doubles:
        entries.doubles += start
    if entries.floats:
        entries.floats += start
    return entries


cdef inline void add_row(const Table* table, Entries row, double* scores) noexcept nogil:
    cdef int32_t columns[CHUNK]
    cdef int32_t places[CHUNK]
    cdef double values[CHUNK]
    cdef Py_ssize_t first = 0
    cdef Chunk chunk
    cdef bint plain = not table.bounds and not table.trie.depth
    if plain and table.width == 1 and not row.narrow and not row.wide:
        scores[0] += _dense_dot(table, row)
        return
    while first < row.size:
        chunk = _converted(part(row, first, min(first + CHUNK, row.size)), first, columns, values)
        first += CHUNK
        if not plain:  # a value that meets no weight must be finite too
            scores[0] += 0 * total(chunk.values, chunk.size)
        if not table.outgrows_cache:
            chunk.upcoming = NULL
        if table.trie.depth and not _renumber(table, &chunk, columns, places, values):
            scores[0] = NAN
        elif table.doubles:
            _add_chunk(table, table.doubles, chunk, scores)
        else:
            _add_chunk(table, table.floats, chunk, scores)


cdef inline double _dense_dot(const Table* table, Entries row) noexcept nogil:
    if table.doubles and row.doubles:
        return dot(row.doubles, table.doubles, row.size)
    if table.doubles:
        return dot_mixed(row.floats, table.doubles, row.size)
    if row.doubles:
        return dot_mixed(table.floats, row.doubles, row.size)
    return dot_widened(row.floats, table.floats, row.size)


cdef inline Chunk _converted(
    Entries row, Py_ssize_t first, int32_t* columns, double* values
) noexcept nogil:
    """int32 and float64, so that the loops below are compiled once for every kind of row."""
    cdef Chunk chunk = Chunk(row.size, columns, NULL, values)
    cdef Py_ssize_t p
    if row.narrow:
        chunk.places, chunk.upcoming = row.narrow, row.narrow + min(AHEAD, row.following)
    elif row.wide:
        for p in range(row.size):
            columns[p] = -1 if <uint64_t>row.wide[p] >> 31 else <int32_t>row.wide[p]
    else:
        for p in range(row.size):
            columns[p] = first + p
    if row.doubles:
        chunk.values = row.doubles
    else:
        for p in range(row.size):
            values[p] = row.floats[p] if row.floats else 1
    return chunk


cdef inline bint _renumber(
    const Table* table, Chunk* chunk, int32_t* columns, int32_t* places, double* values
) noexcept nogil:
    """Turn columns into places, dropping at each level the entries that the model ignores."""
    cdef Trie trie = table.trie
    cdef const int32_t* named = chunk.places
    cdef const double* x = chunk.values
    cdef uint32_t column, node, found, n_features = table.n_features
    cdef Py_ssize_t p, kept, size = chunk.size
    cdef int level
    for level in range(trie.depth - 1, -1, -1):
        kept = 0
        for p in range(size):
            column = named[p]
            node = root(trie, column) if level == trie.depth - 1 else <uint32_t>places[p]
            if column >= n_features or node >= trie.n_nodes:
                return False
            found = descend(trie, &node, column, level)
            columns[kept], places[kept], values[kept] = column, node, x[p]
            kept += found
        named, x, size = columns, values, kept
    chunk[0] = Chunk(size, places, NULL, values)
    return True


cdef inline void _add_chunk(
    const Table* table, const real* weights, Chunk chunk, double* scores
) noexcept nogil:
    cdef Py_ssize_t p, left, k = 0, width = table.width
    if table.bounds:
        _add_sparse(table, weights, chunk, scores)
        return
    if width == 1:
        scores[0] += _gathered_dot(weights, table.n_places, chunk)
        return
    if table.outgrows_cache and not chunk.upcoming:
        for p in range(chunk.size):
            _prefetch(weights + chunk.places[p] * width, min(width, SWEEP))
    while k < width:
        left = width - k
        if left > 3 * LANES:
            _sweep(table, weights, chunk, k, 4, scores)
        elif left > 2 * LANES:
            _sweep(table, weights, chunk, k, 3, scores)
        elif left > LANES:
            _sweep(table, weights, chunk, k, 2, scores)
        else:
            _sweep(table, weights, chunk, k, 1, scores)
        k += SWEEP


cdef inline void _prefetch(const real* weights, Py_ssize_t size) noexcept nogil:
    cdef size_t line
    for line in range((size * sizeof(real) + 63) // 64):
        prefetch(<const char*>weights + 64 * line)
    prefetch(weights + size - 1)


cdef inline double _gathered_dot(
    const real* weights, uint32_t n_places, Chunk chunk
) noexcept nogil:
    cdef const uint32_t* places = <const uint32_t*>chunk.places
    cdef double even = 0, odd = 0
    cdef uint32_t j, next_j
    cdef Py_ssize_t p
    for p in range(1, chunk.size, 2):
        j, next_j = places[p - 1], places[p]
        if j >= n_places or next_j >= n_places:
            return NAN
        if chunk.upcoming:
            prefetch(weights + chunk.upcoming[p - 1])
            prefetch(weights + chunk.upcoming[p])
        even += chunk.values[p - 1] * weights[j]
        odd += chunk.values[p] * weights[next_j]
    if chunk.size & 1:
        j = places[chunk.size - 1]
        even += chunk.values[chunk.size - 1] * weights[j] if j < n_places else NAN
    return even + odd


cdef inline void _sweep(
    const Table* table, const real* weights, Chunk chunk, Py_ssize_t first, int groups,
    double* scores,
) noexcept nogil:
    """The classes from `first`, in `groups` of eight: a constant at each call.

    Spare lanes read on into the next place's weights, except where the array would end.
    """
    cdef Lanes sums[4]
    cdef double totals[SWEEP]
    cdef Py_ssize_t k, p, start, width = table.width, size = min(width - first, SWEEP)
    cdef Py_ssize_t n_weights = table.n_weights
    cdef int group
    for group in range(groups):
        clear(&sums[group])
    for p in range(chunk.size):
        if chunk.upcoming:
            _prefetch(weights + chunk.upcoming[p] * width + first, groups * LANES)
        start = <uint32_t>chunk.places[p] * width + first
        if start + groups * LANES <= n_weights:
            for group in range(groups):
                add_lanes(&sums[group], chunk.values[p], weights + start + group * LANES)
        elif start < n_weights:
            for k in range(size):
                scores[first + k] += chunk.values[p] * weights[start + k]
        else:
            scores[0] = NAN
    for group in range(groups):
        store(totals + group * LANES, &sums[group])
    for k in range(size):
        scores[first + k] += totals[k]


cdef inline void _add_sparse(
    const Table* table, const real* weights, Chunk chunk, double* scores
) noexcept nogil:
    cdef uint64_t starts[CHUNK]
    cdef uint64_t stops[CHUNK]
    cdef double values[CHUNK]
    cdef uint64_t q, n_weights = table.n_weights
    cdef uint32_t j, k, n_places = table.n_places, width = table.width
    cdef Py_ssize_t p, n_used = 0
    # Most places have no weight. Dropping them without a branch lets the cache misses overlap.
    for p in range(chunk.size):
        j = chunk.places[p]
        if j >= n_places:
            scores[0] = NAN
            return
        starts[n_used], stops[n_used] = table.bounds[j], table.bounds[j + 1]
        values[n_used] = chunk.values[p]
        n_used += starts[n_used] != stops[n_used]
    for p in range(n_used):
        if starts[p] > stops[p] or stops[p] > n_weights:
            scores[0] = NAN
            return
        for q in range(starts[p], stops[p]):
            k = table.classes[q]
            if k >= width:
                scores[0] = NAN
                return
            scores[k] += values[p] * weights[q]
