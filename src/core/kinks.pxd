"""The best residuals of the hinge-like losses, which `training/losses` explains.

Evaluating a loss and stepping along its dual ask the same question: which residuals make
`residuals . pull - stiffness / 2 * |residuals| ** 2` largest?
"""

from libc.math cimport fabs

from core.arrays cimport doubles
from core.simd cimport largest, real, soft_threshold, total


cdef struct Band:
    const double* targets
    double radius
    double cap
    double back_cap  # on residuals that pull a score back from beyond its target
    double softness


cdef inline Band band_of(object loss):
    cdef double cap = loss.cap
    return Band(doubles(loss.targets), loss.radius, cap, 0 if loss.is_hinge else cap, loss.softness)


cdef inline double band_residual(
    const Band* band, double target, double pull, double stiffness
) noexcept nogil:
    cdef double low = -band.cap if target > 0 else -band.back_cap
    cdef double high = band.back_cap if target > 0 else band.cap
    return min(max(soft_threshold(pull, band.radius) / (stiffness + 1e-200), low), high)


cdef inline double band_gain(const Band* band, double error, double residual) noexcept nogil:
    """The formula that the loss is the largest of."""
    return residual * (error - band.softness / 2 * residual) - band.radius * fabs(residual)


cdef inline void project(real* q, Py_ssize_t size, real* scratch) noexcept nogil:
    """Onto the simplex: lower q evenly, but not below zero, until it sums to one.

    Each round lowers it as if the entries that are left were all to stay (Michelot's method).
    """
    cdef real top = largest(q, size), level = -1, n_left, n_before = size + 1
    cdef Py_ssize_t k
    for k in range(size):
        q[k] -= top
    while True:
        for k in range(size):
            scratch[k] = q[k] > level
        n_left = total(scratch, size)
        if not 0 < n_left < n_before:
            break
        for k in range(size):
            scratch[k] *= q[k]
        level, n_before = (total(scratch, size) - 1) / n_left, n_left
    for k in range(size):
        q[k] = max(q[k] - level, 0)
