"""The elastic net's proximal step."""

from core.simd cimport soft_threshold


cdef inline double best_weight(
    double weight, double gradient, double curvature, double l1, double l2
) noexcept nogil:
    """Minimise the penalty plus a parabola that has this gradient and curvature at `weight`."""
    return soft_threshold(curvature * weight - gradient, l1) / (curvature + l2)
