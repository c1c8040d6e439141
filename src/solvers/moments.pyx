"""Running means and variances of a matrix's columns, by Welford's update."""

from core.arrays cimport doubles
from core.rows cimport Row, Rows, entry, entry_at, row_at, rows_of


def add_moments(matrix, costs, out, Py_ssize_t start, Py_ssize_t stop):
    """Bring out[:, j] = (weight, mean, sum of squared deviations) up to date with column j.

    Only stored entries count. Every cost is positive.
    """
    cdef Rows rows = rows_of(matrix)
    cdef const double* c = doubles(costs)
    cdef double* moments = doubles(out)
    cdef Py_ssize_t i, size = out.shape[1]
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&rows, i)
            if row.doubles:
                _add_row(row, row.doubles, c[i], moments, size)
            elif row.floats:
                _add_row(row, row.floats, c[i], moments, size)
            else:
                _add_row(row, <char*>NULL, c[i], moments, size)


cdef inline void _add_row(
    Row row, const entry* values, double cost, double* moments, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t p
    if row.columns:
        for p in range(row.size):
            _add(entry_at(values, p), cost, moments + row.columns[p], size)
    else:
        for p in range(row.size):
            _add(entry_at(values, p), cost, moments + p, size)


cdef inline void _add(double x, double cost, double* own, Py_ssize_t size) noexcept nogil:
    cdef double earlier = own[0], deviation = x - own[size], share = cost / (earlier + cost)
    own[0] = earlier + cost
    own[size] += share * deviation
    own[2 * size] += earlier * share * deviation * deviation
