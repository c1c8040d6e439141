"""The elastic net's proximal step."""

from libc.math cimport copysign, fabs


cdef inline double soft_threshold(double x, double threshold) noexcept nogil:
    return copysign(max(fabs(x) - threshold, 0), x)


cdef inline double best_weight(
    double weight, double gradient, double curvature, double l1, double l2
) noexcept nogil:
    """Minimise the penalty plus a parabola that has this gradient and curvature at `weight`."""
    return soft_threshold(curvature * weight - gradient, l1) / (curvature + l2)
