"""Coordinate ascent on the dual of the L2-penalised log loss, one row at a time.

The dual gives each row probabilities q, and the weights are -sum(cost * x * (q - label)).
With the other rows held, the best q' agrees with the scores that it brings about:

    log q' + stiffness * (q' - q) = scores + constant,    stiffness = cost * |x|^2.

Newton's method solves that for log q', which keeps q' positive. Near the optimum one step does.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, floats, int32s, is_single
from core.rows cimport (
    Row, Rows, prefetch_bytes, prefetch_row, row_add, row_at, row_dot, row_gather, row_spread,
    rows_of,
)
from core.simd cimport dot, exp, largest, log, prefetch, real, total
from core.softmax cimport sigmoid

cdef enum:
    NEWTON_STEPS = 40
    SCRATCH_VECTORS = 8

cdef double RAREST = 1e-18  # a probability's floor, far above float32's subnormal numbers


cdef struct Dual:
    Rows rows
    const int32_t* labels
    const double* costs
    const double* squared_lengths
    double* residuals
    double* intercept
    float* gaps
    double bias  # the square of the constant column that carries the intercept
    double l2
    Py_ssize_t width
    Py_ssize_t padded


def ascend(state, order):
    """Update the rows in `order`, noting each one's share of the duality gap before its step."""
    problem, weights = state.problem, state.weights
    cdef Dual dual = Dual(
        rows_of(problem.matrix), int32s(problem.loss.labels), doubles(state.costs),
        doubles(problem.squared_lengths), doubles(state.residuals), doubles(state.intercept),
        floats(state.gaps), state.bias, problem.penalty.l2, len(state.intercept), weights.shape[1],
    )
    scratch = np.zeros(SCRATCH_VECTORS * dual.padded, weights.dtype)
    if is_single(weights):
        _ascend(&dual, int32s(order), len(order), floats(weights), floats(scratch))
    else:
        _ascend(&dual, int32s(order), len(order), doubles(weights), doubles(scratch))


cdef void _ascend(
    const Dual* dual, const int32_t* order, Py_ssize_t size, real* weights, real* scratch
) noexcept:
    cdef Py_ssize_t n
    with nogil:
        for n in range(size):
            _look_ahead(dual, order + n, size - n, weights)
            if dual.width == 1:
                _update_logistic(dual, order[n], weights)
            else:
                _update_softmax(dual, order[n], weights, scratch)


cdef inline void _look_ahead(
    const Dual* dual, const int32_t* order, Py_ssize_t left, const real* weights
) noexcept nogil:
    """Rows come in random order, so each step of the chain of addresses is fetched early."""
    cdef Py_ssize_t i, p
    cdef Row row
    if left <= 8:
        return
    i = order[8]
    prefetch(dual.rows.starts + i)
    prefetch(dual.labels + i)
    prefetch(dual.costs + i)
    prefetch(dual.squared_lengths + i)
    prefetch(dual.gaps + i)
    prefetch_bytes(dual.residuals + i * dual.width, dual.width * sizeof(double))
    prefetch_row(row_at(&dual.rows, order[4]))
    row = row_at(&dual.rows, order[1])
    if row.columns:
        for p in range(min(row.size, 48)):
            prefetch_bytes(weights + row.columns[p] * dual.padded, dual.padded * sizeof(real))


cdef inline void _update_logistic(const Dual* dual, Py_ssize_t i, real* weights) noexcept nogil:
    """Works on the probability of the wrong class, and on its logit."""
    cdef Row row = row_at(&dual.rows, i)
    cdef double sign = 1 - 2 * dual.labels[i]
    cdef double stiffness = dual.costs[i] * (dual.squared_lengths[i] + dual.bias)
    cdef double before = min(max(sign * dual.residuals[i], RAREST), 1 - 1e-15)
    cdef double logit = log(before / (1 - before))
    cdef double target = sign * (row_dot(row, weights) + dual.intercept[0])
    cdef double wrong = before, first_error = target - logit, error = first_error, moved
    cdef int _step
    for _step in range(NEWTON_STEPS):
        moved = logit + error / (1 + stiffness * wrong * (1 - wrong))
        # The equation bends one way on each side of zero; stopping there makes Newton converge.
        logit = moved if moved * logit >= 0 else 0
        wrong = sigmoid(logit)
        error = target - logit - stiffness * (wrong - before)
        if fabs(error) <= min(0.2 * fabs(first_error), 0.2) + 1e-9:
            break
    error = first_error * (1 + stiffness * wrong * (1 - wrong))
    dual.gaps[i] = dual.l2 * dual.costs[i] * fabs((wrong - before) * error) / 2
    moved = dual.costs[i] * (dual.residuals[i] - sign * wrong)
    dual.residuals[i] = sign * wrong
    dual.intercept[0] += dual.bias * moved
    row_add(row, <real>moved, weights)


cdef inline void _update_softmax(
    const Dual* dual, Py_ssize_t i, real* weights, real* scratch
) noexcept nogil:
    cdef Row row = row_at(&dual.rows, i)
    cdef Py_ssize_t k, width = dual.width, padded = dual.padded & ~7, label = dual.labels[i]
    cdef double* residuals = dual.residuals + i * width
    cdef real* scores = scratch
    cdef real* before = scratch + padded
    cdef real* after = scratch + 2 * padded
    cdef real* moves = scratch + 3 * padded
    cdef real cost = dual.costs[i], gap
    for k in range(width):
        scores[k] = dual.intercept[k]
        before[k] = residuals[k] + (k == label)
    row_gather(row, weights, padded, scores)
    gap = _settle(
        scores, before, <real>(cost * (dual.squared_lengths[i] + dual.bias)), <int>width,
        <int>padded, after, scratch + 4 * padded,
    )
    dual.gaps[i] = dual.l2 * dual.costs[i] * gap
    # The true class's residual is minus the sum of the others, which keeps a tiny one accurate.
    after[label] = 0
    after[label] = -total(after, padded)
    for k in range(width):
        moves[k] = cost * <real>(residuals[k] - after[k])
        residuals[k] = after[k]
        dual.intercept[k] += dual.bias * moves[k]
    row_spread(row, moves, padded, weights)


cdef inline real _settle(
    const real* scores, const real* before, real stiffness, int width, int padded,
    real* q, real* scratch,
) noexcept nogil:
    """Solve for a row's new probabilities q, and return its gap over its cost.

    The Jacobian is diagonal, and the constant follows from sum(q) = 1, so a step is O(classes).
    """
    cdef real* logs = scratch
    cdef real* errors = scratch + padded
    cdef real* shares = scratch + 2 * padded
    cdef real* linear = scratch + 3 * padded
    cdef real one = 1, zero = 0, floor = RAREST, constant, change, top, mass, miss
    cdef real knee = -log(one + stiffness)  # a class under this log probability is barely stiff
    cdef int k, _step
    for k in range(padded):
        q[k] = max(before[k], floor) if k < width else zero
        logs[k] = log(q[k])
    for _step in range(NEWTON_STEPS):
        for k in range(padded):
            errors[k] = scores[k] - logs[k] - stiffness * (q[k] - before[k])
            shares[k] = q[k] / (one + stiffness * q[k])
        constant = dot(shares, errors, padded) / total(shares, padded)
        for k in range(padded):
            change = (errors[k] - constant) / (one + stiffness * q[k])
            linear[k] = q[k] + q[k] * change
            change = min(change, max(one, knee - logs[k]))
            logs[k] = max(logs[k] + change, <real>-41.4)
            q[k] = exp(logs[k]) if k < width else zero
        mass = one / total(q, padded)
        top = log(mass)
        for k in range(padded):
            q[k] *= mass
            logs[k] += top
            linear[k] = max(q[k] - linear[k], linear[k] - q[k])
        miss = total(linear, padded)
        if miss * (one + stiffness) < <real>0.2:
            break
    for k in range(padded):
        change = (q[k] - before[k]) * (one + stiffness * q[k])
        errors[k] = change * change / (q[k] + max(before[k], floor))
    return total(errors, padded)
