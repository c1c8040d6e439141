"""Dense rows times many classes, in register tiles as BLAS does it.

BLAS itself would use its own threads whatever `n_jobs` says, and NumPy cannot pin them.
A panel is the weights of eight classes, as float64 of shape (n_features, 8).
"""

from core.simd cimport prefetch
from serving.lanes cimport LANES, TILE_ROWS, Lanes, add_lanes, clear, store
from serving.table cimport Entries, part

cdef enum:
    CACHED = 65536  # weights that stay in the cache while rows pass by


cdef inline void add_tiles(
    const double* panels, Py_ssize_t n_features, Py_ssize_t width, Entries rows,
    Py_ssize_t n_rows, double* scratch, double* scores,
) noexcept nogil:
    """`scratch` has room for TILE_ROWS rows."""
    cdef Py_ssize_t tile, panel, i, k, height, first = 0, n_panels = (width + LANES - 1) // LANES
    cdef Py_ssize_t step = 1 + CACHED // LANES // n_features
    cdef const double* x
    while first < n_panels:
        for tile in range((n_rows + TILE_ROWS - 1) // TILE_ROWS):
            i = tile * TILE_ROWS
            height = min(TILE_ROWS, n_rows - i)
            x = _whole(part(rows, i * n_features, (i + height) * n_features), height, scratch)
            for panel in range(first, min(first + step, n_panels)):
                k = panel * LANES
                _add_tile(
                    x, panels + k * n_features, n_features, height, min(LANES, width - k), width,
                    scores + i * width + k,
                )
        first += step


cdef inline const double* _whole(Entries rows, Py_ssize_t height, double* scratch) noexcept nogil:
    """TILE_ROWS rows of float64, of which those past `height` are left over from earlier."""
    cdef Py_ssize_t p
    if rows.doubles and height == TILE_ROWS:
        return rows.doubles
    for p in range(rows.size):
        scratch[p] = rows.doubles[p] if rows.doubles else rows.floats[p]
    return scratch


cdef inline void _add_tile(
    const double* x, const double* panel, Py_ssize_t n_features, Py_ssize_t height,
    Py_ssize_t size, Py_ssize_t width, double* scores,
) noexcept nogil:
    cdef Lanes sums[TILE_ROWS]
    cdef double totals[TILE_ROWS * LANES]
    cdef Py_ssize_t i, j, k
    for i in range(TILE_ROWS):
        clear(&sums[i])
    for j in range(n_features):
        prefetch(x + TILE_ROWS * (n_features + j))  # the next rows
        for i in range(TILE_ROWS):
            add_lanes(&sums[i], x[i * n_features + j], panel + j * LANES)
    for i in range(TILE_ROWS):
        store(totals + i * LANES, &sums[i])
    for i in range(height):
        for k in range(size):
            scores[i * width + k] += totals[i * LANES + k]
