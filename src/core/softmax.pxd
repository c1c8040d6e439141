"""The overflow-free exponentials behind every loss and probability."""

from libc.math cimport fabs

from core.simd cimport exp, largest


cdef inline double sigmoid(double score) noexcept nogil:
    cdef double small = exp(-fabs(score))
    return (1 if score > 0 else small) / (1 + small)


cdef inline void exponentiate(
    const double* scores, Py_ssize_t n_rows, Py_ssize_t width, double* tops, double* out
) noexcept nogil:
    """out = exp(scores - tops), each row's top being its largest score.

    The log-sum-exp of a row is then top + log(sum(out)). One long loop over all the rows
    fills the vector lanes however few the classes are.
    """
    cdef Py_ssize_t i, k
    cdef double top
    for i in range(n_rows):
        top = tops[i] = largest(scores + i * width, width)
        for k in range(i * width, (i + 1) * width):
            out[k] = scores[k] - top
    for k in range(n_rows * width):
        out[k] = exp(out[k])
