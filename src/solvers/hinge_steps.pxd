"""Dual ascent's step in one row, for the hinge-like losses. It is exact.

A row that has no gap notes minus its slack instead: how far its score may move before it has one.
"""

from libc.math cimport fabs

from core.kinks cimport Band, band_gain, band_residual, project
from core.simd cimport dot, largest, real


cdef inline double settle_band(
    const Band* band, double target, double score, double residual, double stiffness, float* gap
) noexcept nogil:
    """Return the row's new residual, and note its gap over its cost."""
    cdef double error = score - target
    cdef double best = band_residual(band, target, error, band.softness)
    if best == residual:
        gap[0] = -fabs(fabs(error) - band.radius)
        return residual
    gap[0] = max(band_gain(band, error, best) - band_gain(band, error, residual), 0)
    return band_residual(band, target, error + stiffness * residual, band.softness + stiffness)


cdef inline real settle_joint(
    real* scores, real* q, real stiffness, int label, int width, real* scratch
) noexcept nogil:
    """Move a row's probabilities q, and return its gap over its cost."""
    cdef int k
    scores[label] -= 1
    cdef real top = largest(scores, width)
    for k in range(width):
        scores[k] -= top
    cdef real gap = -dot(scores, q, width)
    if gap <= 0:
        for k in range(width):
            scratch[k] = scores[k] if q[k] == 0 else <real>-1e30
        return largest(scratch, width) * (largest(q, width) == 1)
    for k in range(width):
        q[k] += max(scores[k] / (stiffness + <real>1e-30), -3)
    project(q, width, scratch)
    return gap
