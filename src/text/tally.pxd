"""From the columns of a row's tokens to its entries: repeats add up, and are then weighted."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from core.arrays cimport int32s
from core.simd cimport dot, log
from text.buffers cimport Buffer, reserve


cdef enum:
    STRIP = 128
    # Most values are 1. A draft lists only the others, and sets this bit in their columns.
    HAS_VALUE = -0x7FFFFFFF - 1
    COLUMN = 0x7FFFFFFF


cdef struct Tally:
    Buffer columns
    Buffer values
    Buffer slots
    Py_ssize_t size


cdef struct Drafted:
    Buffer sizes
    Buffer columns
    Buffer values
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t n_values


cdef struct Weighting:
    bint is_binary
    bint is_tfidf
    const int32_t* frequencies  # the rows that had each column, or NULL for no idf
    double log_rows


cdef inline int tally(
    Tally* out, const int32_t* columns, const double* values, Py_ssize_t n
) except -1 nogil:
    """The distinct columns other than -1, as they first occur. Without `values`, each counts 1."""
    cdef int bits = 4
    # So few slots are taken that the one branch below, for a collision, is predictable.
    while <Py_ssize_t>1 << bits < (8 * n if n < 1024 else 2 * n):
        bits += 1
    cdef int32_t* slots = <int32_t*>reserve(&out.slots, <Py_ssize_t>4 << bits, 0)
    cdef int32_t* distinct = <int32_t*>reserve(&out.columns, 4 * (n + 1), 0)
    cdef double* sums = <double*>reserve(&out.values, 8 * (n + 1), 0)
    cdef uint32_t slot, place, size = 0, mask = (1U << bits) - 1
    cdef int32_t column
    cdef Py_ssize_t i
    memset(slots, 0xFF, <Py_ssize_t>4 << bits)
    memset(sums, 0, 8 * (n + 1))
    for i in range(n):
        column = columns[i]
        if column < 0:
            continue
        distinct[size] = column  # an empty slot leads here
        slot = <uint32_t>column * 0x9E3779B1U >> (32 - bits)
        place = min(<uint32_t>slots[slot], size)
        while distinct[place] != column:
            slot = (slot + 1) & mask
            place = min(<uint32_t>slots[slot], size)
        slots[slot] = place
        sums[place] += values[i] if values else 1
        size += place == size
    out.size = size
    return 0


cdef inline int add_row(Drafted* out, const Tally* row) except -1 nogil:
    cdef Py_ssize_t i, size = row.size, n = out.n_columns, listed = out.n_values
    cdef int32_t* sizes = <int32_t*>reserve(&out.sizes, 4 * (out.n_rows + 1), 4 * out.n_rows)
    cdef int32_t* columns = <int32_t*>reserve(&out.columns, 4 * (n + size), 4 * n) + n
    cdef double* values = <double*>reserve(&out.values, 8 * (listed + size), 8 * listed)
    cdef const int32_t* distinct = <const int32_t*>row.columns.data
    cdef const double* sums = <const double*>row.values.data
    cdef int32_t has_value
    for i in range(size):
        has_value = sums[i] != 1
        columns[i] = distinct[i] | -has_value & HAS_VALUE
        values[listed] = sums[i]
        listed += has_value
    sizes[out.n_rows] = size
    out.n_rows, out.n_columns, out.n_values = out.n_rows + 1, n + size, listed
    return 0


cdef inline Weighting weighting_of(name, frequencies, n_rows) except *:
    cdef double log_rows = log(<double>(n_rows + 1))
    return Weighting(name == "binary", name == "tfidf", int32s(frequencies), log_rows)


cdef inline void weigh(
    const Weighting* weighting, const int32_t* columns, double* values, Py_ssize_t n
) noexcept nogil:
    """tf-idf is (1 + log(count)) * (1 + log((1 + rows) / (1 + frequency))), in a unit row."""
    cdef double strip[STRIP]
    cdef double scale, top = 1 + weighting.log_rows
    cdef Py_ssize_t i, size, first = 0
    for i in range(n if weighting.is_binary else 0):
        values[i] = 1
    if not weighting.is_tfidf or not n:
        return
    for i in range(n):
        values[i] = 1 + log(values[i])
    while weighting.frequencies and first < n:
        size = min(n - first, STRIP)
        for i in range(size):  # apart, so that the misses overlap and the logarithms vectorise
            strip[i] = <uint32_t>weighting.frequencies[columns[first + i]]
        for i in range(size):
            values[first + i] *= top - log(strip[i] + 1)
        first += size
    scale = 1 / sqrt(dot(values, values, n))
    for i in range(n):
        values[i] *= scale
