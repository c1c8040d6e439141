"""The overflow-free exponentials behind every loss and probability."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from core.simd cimport exp, largest, log, total


cdef inline double sigmoid(double score) noexcept nogil:
    cdef double small = exp(-fabs(score))
    return (1 if score > 0 else small) / (1 + small)


cdef inline void exponentiate_segments(
    const double* scores, Py_ssize_t n_segments, const int64_t* bounds, Py_ssize_t width,
    double* tops, double* out,
) noexcept nogil:
    """out = exp(scores - tops), each segment's top being its largest score.

    Segments lie between `bounds` or, if that is NULL, are of one `width`. The log-sum-exp of one
    is then top + log(sum(out)). One long loop over them all fills the vector lanes however short
    they are.
    """
    cdef Py_ssize_t i, k, start, first = bounds[0] if bounds else 0, stop = first
    cdef double top
    for i in range(n_segments):
        start, stop = stop, bounds[i + 1] if bounds else stop + width
        top = tops[i] = largest(scores + start, stop - start)
        for k in range(start, stop):
            out[k] = scores[k] - top
    for k in range(first, stop):
        out[k] = exp(out[k])


cdef inline void exponentiate(
    const double* scores, Py_ssize_t n_rows, Py_ssize_t width, double* tops, double* out
) noexcept nogil:
    exponentiate_segments(scores, n_rows, NULL, width, tops, out)


cdef inline void normalise(
    const double* scores, Py_ssize_t size, double top, bint logarithms, double* out
) noexcept nogil:
    """Turn one segment's exponentials into its probabilities, or their logarithms."""
    cdef double mass = total(out, size), share = 1 / mass
    cdef Py_ssize_t k
    if logarithms:
        for k in range(size):
            out[k] = (scores[k] - top) - log(mass)
    else:
        for k in range(size):
            out[k] *= share
