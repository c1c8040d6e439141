"""Dual ascent's step in one row, for the log loss.

The dual gives each row probabilities q, and the weights are -sum(cost * x * (q - label)).
With the other rows held, the best q' agrees with the scores that it brings about:

    log q' + stiffness * (q' - q) = scores + constant,    stiffness = cost * |x|^2.

Let p be the probabilities that the scores give now. Linearising the logarithm gives

    q' - q = (p - q) / (1 + stiffness * slope),

which is Newton's step near the optimum. Far from it, the steeper of the slopes at p and at q keeps
the step from overshooting, and a step that moves a score far is followed by another.
"""

from libc.math cimport fabs

from core.simd cimport dot, exp, largest, real, total

cdef enum:
    MOST_STEPS = 40
    EXTREME = 40  # scores are clipped to it, to stay clear of float32's subnormal numbers


cdef inline bint _is_short(double move) noexcept nogil:
    return move < 0.4


cdef inline double settle_logistic(
    real score, double q, double stiffness, float* gap
) noexcept nogil:
    """Return the wrong class's new probability, and note the row's gap over its cost."""
    cdef double odds, mass, excess, slope, change
    cdef int step
    for step in range(MOST_STEPS):
        odds = exp(min(max(score, <real>-EXTREME), <real>EXTREME))
        mass = 1 + odds  # p is odds / mass; multiplying through by mass ** 2 saves a division
        excess = mass * (odds - q * mass)
        slope = max(odds, q * (1 - q) * mass * mass)
        slope = mass * mass / 4 if (q - 0.5) * score < 0 else slope
        change = excess / (mass * mass + stiffness * slope)
        if step == 0:
            gap[0] = excess * excess / (2 * slope * mass * mass)
        q += change
        if _is_short(fabs(stiffness * change)):
            break
        score -= stiffness * change
    return q


cdef inline real settle_softmax(
    real* scores, real* q, const real* stiffness, int stride, int width, int padded, real* scratch
) noexcept nogil:
    """Move a row's probabilities q, and return its gap over its cost.

    The constant in the equation becomes a factor on p, chosen so that q still sums to one.
    With a `stride` of 0, one stiffness serves them all.
    """
    cdef real* p = scratch
    cdef real* shares = scratch + padded
    cdef real* terms = scratch + 2 * padded
    cdef real one = 1, floor = -EXTREME, gap = 0, top, factor, change
    cdef int k, step
    for k in range(padded):
        scores[k] = scores[k] if k < width else <real>-1e30
    for step in range(MOST_STEPS):
        top = largest(scores, padded)
        for k in range(padded):
            p[k] = exp(max(scores[k] - top, floor))
        factor = one / total(p, padded)
        for k in range(padded):
            p[k] *= factor
            shares[k] = one / (one + stiffness[k * stride] * max(p[k], q[k]))
        if step == 0:
            for k in range(padded):
                terms[k] = (p[k] - q[k]) / (p[k] + q[k])
                terms[k] = terms[k] * (p[k] - q[k])
            gap = total(terms, padded)
        factor = dot(q, shares, padded) / dot(p, shares, padded)
        top = one / max(factor, one)  # a factor over one could overshoot
        for k in range(padded):
            change = top * shares[k] * (factor * p[k] - q[k])
            q[k] += change
            change *= stiffness[k * stride]
            scores[k] -= change
            terms[k] = max(change, -change)
        if _is_short(largest(terms, padded)):
            break
    return gap
