"""Coordinate ascent on the dual of the L2-penalised log loss, one row at a time.

The dual gives each row probabilities q, and the weights are -sum(cost * x * (q - label)).
With the other rows held, the best q' agrees with the scores that it brings about:

    log q' + stiffness * (q' - q) = scores + constant,    stiffness = cost * |x|^2.

Let p be the probabilities that the scores give now. Linearising the logarithm gives

    q' - q = (p - q) / (1 + stiffness * slope),

which is Newton's step near the optimum. Far from it, the steeper of the slopes at p and at q keeps
the step from overshooting, and a step that moves a score far is followed by another.

With a tether, the weights are gain * soft_threshold(sums), which moves no faster than gain * sums.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, floats, int32s, is_single
from core.rows cimport (
    Row, Rows, prefetch_bytes, prefetch_rest, prefetch_row, row_add, row_at, row_before,
    row_gather, row_gather_beyond, row_spread, rows_of,
)
from core.simd cimport dot, exp, largest, prefetch, real, total

cdef enum:
    MOST_STEPS = 40
    SCRATCH_VECTORS = 6

cdef double SHORT_MOVE = 0.4  # in scores
cdef double EXTREME = 40  # scores are clipped to it, to stay clear of float32's subnormal numbers


cdef struct Dual:
    Rows rows
    const int32_t* labels
    const double* costs
    const double* squared_lengths
    double* residuals
    double* intercept
    float* gaps
    double bias  # the square of the constant column that carries the intercept
    double unit  # of the costs
    double gain
    double threshold
    Py_ssize_t width
    Py_ssize_t padded


def ascend(state, order):
    """Update the rows in `order`, noting each one's share of the duality gap before its step."""
    problem, sums = state.problem, state.sums
    cdef Dual dual = Dual(
        rows_of(problem.matrix), int32s(problem.loss.labels), doubles(state.costs),
        doubles(problem.squared_lengths), doubles(state.residuals), doubles(state.intercept),
        floats(state.gaps), state.bias, state.unit, state.gain, state.threshold,
        len(state.intercept), sums.shape[1],
    )
    scratch = np.zeros(SCRATCH_VECTORS * dual.padded, sums.dtype)
    if is_single(sums):
        _ascend(&dual, int32s(order), len(order), floats(sums), floats(scratch))
    else:
        _ascend(&dual, int32s(order), len(order), doubles(sums), doubles(scratch))


cdef void _ascend(
    const Dual* dual, const int32_t* order, Py_ssize_t size, real* sums, real* scratch
) noexcept:
    with nogil:
        if dual.width == 1:
            _ascend_logistic(dual[0], order, size, sums)
        else:
            _ascend_softmax(dual[0], order, size, sums, scratch)


cdef inline void _fetch(const Dual* dual, const int32_t* order, Py_ssize_t left) noexcept nogil:
    """Rows come in random order, so each step of the chain of addresses is fetched early."""
    cdef Py_ssize_t i
    if left <= 8:
        return
    i = order[8]
    prefetch(dual.rows.starts + i)
    prefetch(dual.labels + i)
    prefetch(dual.costs + i)
    prefetch(dual.squared_lengths + i)
    prefetch(dual.gaps + i)
    prefetch_bytes(dual.residuals + i * dual.width, dual.width * sizeof(double))
    prefetch_row(row_at(&dual.rows, order[3]))


cdef inline void _gather(
    const Dual* dual, Row row, const real* sums, Py_ssize_t width, real* scores
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        scores[k] = 0
    if dual.threshold:
        row_gather_beyond(row, sums, <real>dual.threshold, width, scores)
    else:
        row_gather(row, sums, width, scores)


cdef void _ascend_logistic(
    Dual dual, const int32_t* order, Py_ssize_t size, real* sums
) noexcept nogil:
    """Works on the probability of the wrong class."""
    cdef Py_ssize_t i, following, n
    cdef double sign, stiffness, score, wrong, moved, intercept = dual.intercept[0]
    cdef real own
    cdef Row row
    for n in range(size):
        i, following = order[n], order[min(n + 1, size - 1)]
        row = row_before(&dual.rows, i, dual.rows.starts[following])
        sign = 1 - 2 * dual.labels[i]
        stiffness = dual.costs[i] * (dual.gain * dual.squared_lengths[i] + dual.bias)
        _gather(&dual, row, sums, 1, &own)
        score = sign * (dual.gain * own + intercept)
        _fetch(&dual, order + n, size - n)
        wrong = _settle_two(<real>score, sign * dual.residuals[i], stiffness, dual.gaps + i)
        moved = dual.costs[i] * (dual.residuals[i] - sign * wrong)
        dual.residuals[i] = sign * wrong
        dual.gaps[i] *= dual.unit * dual.costs[i]
        intercept += dual.bias * moved
        row_add(row, <real>moved, sums)
        prefetch_rest(row_at(&dual.rows, following), row.size, sums, sizeof(real))
    dual.intercept[0] = intercept


cdef inline double _settle_two(real score, double q, double stiffness, float* gap) noexcept nogil:
    """Return a row's new probability, and note its gap over its cost."""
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
        if fabs(stiffness * change) < SHORT_MOVE:
            break
        score -= stiffness * change
    return q


cdef void _ascend_softmax(
    Dual dual, const int32_t* order, Py_ssize_t size, real* sums, real* scratch
) noexcept nogil:
    cdef Py_ssize_t i, following, k, n, label, width = dual.width, padded = dual.padded & ~7
    cdef real* scores = scratch
    cdef real* q = scratch + padded
    cdef real* moves = scratch + 2 * padded
    cdef double* residuals
    cdef real cost, stiffness, rivals
    cdef Row row
    for n in range(size):
        i, following = order[n], order[min(n + 1, size - 1)]
        row = row_before(&dual.rows, i, dual.rows.starts[following])
        label, cost = dual.labels[i], dual.costs[i]
        stiffness = cost * (dual.gain * dual.squared_lengths[i] + dual.bias)
        residuals = dual.residuals + i * width
        for k in range(width):
            q[k] = max(residuals[k] + (k == label), 0)  # rounding can take a residual below -1
        _gather(&dual, row, sums, padded, scores)
        for k in range(width):
            scores[k] = dual.gain * scores[k] + dual.intercept[k]
        _fetch(&dual, order + n, size - n)
        dual.gaps[i] = _settle(scores, q, stiffness, width, padded, moves + padded)
        dual.gaps[i] *= dual.unit * cost
        # The true class's residual is minus the sum of the others, which keeps a tiny one accurate.
        for k in range(padded):
            q[k] = q[k] if k != label else 0
        rivals = total(q, padded)
        for k in range(width):
            q[k] = q[k] if k != label else -rivals
            moves[k] = cost * <real>(residuals[k] - q[k])
            residuals[k] = q[k]
            dual.intercept[k] += dual.bias * moves[k]
        row_spread(row, moves, padded, sums)
        prefetch_rest(row_at(&dual.rows, following), row.size, sums, padded * sizeof(real))


cdef inline real _settle(
    real* scores, real* q, real stiffness, int width, int padded, real* scratch
) noexcept nogil:
    """Move a row's probabilities q, and return its gap over its cost.

    The constant in the equation becomes a factor on p, chosen so that q still sums to one.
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
            shares[k] = one / (one + stiffness * max(p[k], q[k]))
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
            scores[k] -= stiffness * change
            terms[k] = max(change, -change)
        if stiffness * largest(terms, padded) < SHORT_MOVE:
            break
    return gap
