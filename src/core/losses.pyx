"""The log loss, its derivatives and its conjugate, on arrays of shape (rows, width).

A width of one means two classes. Residuals are probabilities minus the one-hot labels: the
gradient in the scores, and all that the Hessian and the dual need to know.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

from core.arrays cimport doubles, int32s
from core.simd cimport dot, exp, log, log1p, total
from core.softmax cimport exponentiate, sigmoid

cdef enum:
    BLOCK = 256


def evaluate(labels, costs, scores, residuals):
    """Write the residuals, and return the sum of costs * losses."""
    cdef const int32_t* y = int32s(labels)
    cdef const double* c = doubles(costs)
    cdef const double* s = doubles(scores)
    cdef double* r = doubles(residuals)
    cdef Py_ssize_t i = 0, size, n_rows = len(labels), width = scores.shape[1]
    cdef double losses[BLOCK]
    cdef double loss = 0
    with nogil:
        while i < n_rows:
            size = min(BLOCK, n_rows - i)
            if width == 1:
                _logistic(y + i, s + i, size, r + i, losses)
            else:
                _softmax(y + i, s + i * width, size, width, r + i * width, losses)
            loss += dot(c + i, &losses[0], size)
            i += size
    return loss


cdef inline void _logistic(
    const int32_t* labels, const double* scores, Py_ssize_t n_rows,
    double* residuals, double* losses,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double sign, error
    for i in range(n_rows):
        sign = 1 - 2 * labels[i]
        error = sign * scores[i]
        losses[i] = max(error, 0) + log1p(exp(-fabs(error)))
        residuals[i] = sign * sigmoid(error)


cdef inline void _softmax(
    const int32_t* labels, const double* scores, Py_ssize_t n_rows, Py_ssize_t width,
    double* residuals, double* losses,
) noexcept nogil:
    cdef double tops[BLOCK]
    cdef double own[BLOCK]
    cdef Py_ssize_t i, k
    cdef double* row
    cdef double rivals, scale
    exponentiate(scores, n_rows, width, tops, residuals)
    # Summing the rivals apart keeps a tiny loss, and its residual, accurate.
    for i in range(n_rows):
        own[i] = residuals[i * width + labels[i]]
        residuals[i * width + labels[i]] = 0
        tops[i] -= scores[i * width + labels[i]]
    for i in range(n_rows):
        row = residuals + i * width
        rivals = total(row, width)
        scale = 1 / (rivals + own[i])
        for k in range(width):
            row[k] *= scale
        row[labels[i]] = -rivals * scale
        losses[i] = rivals + (own[i] - 1)
    for i in range(n_rows):
        losses[i] = tops[i] + log1p(losses[i])


def hessian_product(labels, residuals, changes, out, bint add_residuals):
    """out = how the residuals move when the scores move by `changes`, to first order.

    `changes` has a row for each row, or is one vector for them all. `out` may be either input.
    """
    cdef const int32_t* y = int32s(labels)
    cdef const double* r = doubles(residuals)
    cdef const double* u = doubles(changes)
    cdef double* moved = doubles(out)
    cdef Py_ssize_t i, k, n_rows = len(labels), width = residuals.shape[1]
    cdef Py_ssize_t stride = width if changes.ndim == 2 else 0
    cdef double size, lead, mean, own, base = add_residuals
    with nogil:
        if width == 1:
            for i in range(n_rows):
                size = fabs(r[i])
                moved[i] = base * r[i] + size * (1 - size) * u[i * stride]
        else:
            for i in range(n_rows):
                lead = dot(r, u, width)  # the expected change, less that of the true class
                mean = u[y[i]] + lead
                own = base * r[y[i]] - (1 + r[y[i]]) * lead
                for k in range(width):
                    moved[k] = r[k] * (base + (u[k] - mean))
                moved[y[i]] = own
                r, u, moved = r + width, u + stride, moved + width


def clip(labels, residuals):
    """Make the residuals those of some probabilities, in place."""
    cdef const int32_t* y = int32s(labels)
    cdef double* r = doubles(residuals)
    cdef Py_ssize_t i, k, n_rows = len(labels), width = residuals.shape[1]
    cdef double rivals
    with nogil:
        if width == 1:
            for i in range(n_rows):
                r[i] = min(max(r[i], -y[i]), 1 - y[i])
        else:
            for i in range(n_rows):
                for k in range(width):
                    r[k] = max(r[k], 0) if k != y[i] else 0
                rivals = total(r, width)
                if rivals > 1:
                    for k in range(width):
                        r[k] /= rivals
                r[y[i]] = -min(rivals, 1)
                r += width


def entropy(costs, residuals, double scale):
    """The sum of costs * entropies of the probabilities that have `scale` times these residuals."""
    cdef const double* c = doubles(costs)
    cdef const double* r = doubles(residuals)
    cdef Py_ssize_t i = 0, k, size, n_rows = len(costs), width = residuals.shape[1]
    cdef double terms[BLOCK]
    cdef double x, result = 0
    with nogil:
        while i < n_rows * width:
            size = min(BLOCK, n_rows * width - i)
            if width == 1:
                for k in range(size):
                    x = fabs(scale * r[i + k])
                    terms[k] = _entropy_term(x) + _entropy_term(-x)
                result += dot(c + i, &terms[0], size)
            else:
                for k in range(size):
                    terms[k] = _entropy_term(scale * r[i + k])
                result += _weigh(terms, i, size, width, c)
            i += size
    return result


cdef inline double _entropy_term(double residual) noexcept nogil:
    """-p log p. Only the true class has a negative residual, p - 1."""
    cdef double p = max(1 + residual, 0) if residual < 0 else residual
    cdef double lost = residual - (p - 1) if residual < 0 else 0
    return -(p * log(p) + lost)


cdef inline double _weigh(
    const double* terms, Py_ssize_t first, Py_ssize_t size, Py_ssize_t width, const double* costs
) noexcept nogil:
    """Sum terms that begin at the flat position `first`, each times the cost of its row."""
    cdef Py_ssize_t i, start, stop
    cdef double result = 0
    for i in range(first // width, (first + size - 1) // width + 1):
        start, stop = max(i * width - first, 0), min((i + 1) * width - first, size)
        result += costs[i] * total(terms + start, stop - start)
    return result
