"""Scores to probabilities. One score a row means two classes."""

from libc.math cimport fabs

from core.arrays cimport doubles
from core.simd cimport exp, log, log1p, total
from core.softmax cimport exponentiate, sigmoid

cdef enum:
    BLOCK = 64


def probabilities(scores, out, bint logarithms):
    cdef const double* s = doubles(scores)
    cdef double* p = doubles(out)
    cdef Py_ssize_t i = 0, n_rows = len(scores), width = scores.shape[1]
    with nogil:
        if width == 1:
            _logistic(s, n_rows, logarithms, p)
        else:
            while i < n_rows:
                _softmax(s + i * width, min(BLOCK, n_rows - i), width, logarithms, p + i * width)
                i += BLOCK


cdef void _logistic(
    const double* scores, Py_ssize_t n_rows, bint logarithms, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double shared
    if logarithms:
        for i in range(n_rows):
            shared = log1p(exp(-fabs(scores[i])))
            out[2 * i] = min(-scores[i], 0) - shared
            out[2 * i + 1] = min(scores[i], 0) - shared
    else:
        for i in range(n_rows):
            out[2 * i] = sigmoid(-scores[i])
            out[2 * i + 1] = sigmoid(scores[i])


cdef void _softmax(
    const double* scores, Py_ssize_t n_rows, Py_ssize_t width, bint logarithms, double* out
) noexcept nogil:
    cdef double tops[BLOCK]
    cdef Py_ssize_t i, k
    cdef double mass
    exponentiate(scores, n_rows, width, tops, out)
    for i in range(n_rows):
        mass = total(out + i * width, width)
        if logarithms:
            for k in range(i * width, (i + 1) * width):
                out[k] = (scores[k] - tops[i]) - log(mass)
        else:
            for k in range(i * width, (i + 1) * width):
                out[k] /= mass
