"""Coordinate ascent on the dual of an L2-penalised loss, one row at a time.

With the other rows held, moving a row's residuals by d moves its own scores by -stiffness * d,
where stiffness = cost * |x|^2. Each loss's step finds the residuals that agree with the scores
that they bring about.
"""

from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport doubles, floats, int32s, is_single
from core.kinks cimport Band, band_of
from core.rows cimport (
    Row, prefetch_bytes, prefetch_rest, prefetch_row, row_add, row_at, row_before, row_spread,
)
from core.simd cimport prefetch, real, total
from solvers.dual cimport Dual, dual_of, gather
from solvers.hinge_steps cimport settle_band, settle_joint
from solvers.log_steps cimport settle_logistic, settle_softmax

cdef enum:
    SCRATCH_VECTORS = 6


cdef struct Loss:
    const int32_t* labels  # NULL for a band
    const double* shares  # soft labels, of which `labels` marks the largest; or NULL
    Band band
    bint is_log


def ascend(state, order):
    """Update the rows in `order`, noting each one's share of the duality gap before its step."""
    given, sums = state.problem.loss, state.sums
    cdef Dual dual = dual_of(state)
    cdef Loss loss = Loss(NULL, NULL, Band(NULL, 0, 0, 0, 0), not hasattr(given, "softness"))
    if hasattr(given, "labels"):
        loss.labels = int32s(given.labels)
        loss.shares = doubles(getattr(given, "shares", None))
    else:
        loss.band = band_of(given)
    scratch = np.zeros(SCRATCH_VECTORS * dual.padded, sums.dtype)
    if is_single(sums):
        _ascend(dual, loss, int32s(order), len(order), floats(sums), floats(scratch))
    else:
        _ascend(dual, loss, int32s(order), len(order), doubles(sums), doubles(scratch))


cdef void _ascend(
    Dual dual, Loss loss, const int32_t* order, Py_ssize_t size, real* sums, real* scratch
) noexcept:
    with nogil:
        if dual.width == 1:
            _ascend_single(dual, loss, order, size, sums)
        else:
            _ascend_classes(dual, loss, order, size, sums, scratch)


cdef inline void _fetch(
    const Dual* dual, const Loss* loss, const int32_t* order, Py_ssize_t left
) noexcept nogil:
    """Rows come in random order, so each step of the chain of addresses is fetched early."""
    cdef Py_ssize_t i
    if left <= 8:
        return
    i = order[8]
    prefetch(dual.rows.starts + i)
    if loss.labels:
        prefetch(loss.labels + i)
    else:
        prefetch(loss.band.targets + i)
    prefetch(dual.costs + i)
    prefetch(dual.squared_lengths + i)
    prefetch(dual.gaps + i)
    prefetch_bytes(dual.residuals + i * dual.width, dual.width * sizeof(double))
    prefetch_row(row_at(&dual.rows, order[3]))


cdef void _ascend_single(
    Dual dual, Loss loss, const int32_t* order, Py_ssize_t size, real* sums
) noexcept nogil:
    cdef Py_ssize_t i, following, n
    cdef double sign, stiffness, score, residual, moved, intercept = dual.intercept[0]
    cdef float gap
    cdef real own
    cdef Row row
    for n in range(size):
        i, following = order[n], order[min(n + 1, size - 1)]
        row = row_before(&dual.rows, i, dual.rows.starts[i if dual.is_cached else following])
        stiffness = dual.costs[i] * (dual.gain * dual.squared_lengths[i] + dual.bias)
        gather(&dual, row, sums, 1, &own)
        score = dual.gain * own + intercept + (dual.offsets[i] if dual.offsets else 0)
        _fetch(&dual, &loss, order + n, size - n)
        residual = dual.residuals[i]
        if loss.labels:
            sign = 1 - 2 * loss.labels[i]
            residual = settle_logistic(<real>(sign * score), sign * residual, stiffness, &gap)
            residual *= sign
        else:
            residual = settle_band(
                &loss.band, loss.band.targets[i], score, residual, stiffness, &gap
            )
        dual.gaps[i] = gap * dual.unit * dual.costs[i] if gap > 0 else gap
        moved = dual.costs[i] * (dual.residuals[i] - residual)
        if moved:
            dual.residuals[i] = residual
            intercept += dual.bias * moved
            row_add(row, <real>moved, sums)
        if not dual.is_cached:
            prefetch_rest(row_at(&dual.rows, following), row.size, sums, sizeof(real))
    dual.intercept[0] = intercept


cdef void _ascend_classes(
    Dual dual, Loss loss, const int32_t* order, Py_ssize_t size, real* sums, real* scratch
) noexcept nogil:
    cdef Py_ssize_t i, following, k, n, label, width = dual.width, padded = dual.padded & ~7
    cdef real* scores = scratch
    cdef real* q = scratch + padded
    cdef real* moves = scratch + 2 * padded
    cdef double* residuals
    cdef real cost, stiffness, rivals, gap
    cdef Row row
    for n in range(size):
        i, following = order[n], order[min(n + 1, size - 1)]
        row = row_before(&dual.rows, i, dual.rows.starts[following])
        label, cost = loss.labels[i], dual.costs[i]
        stiffness = cost * (dual.gain * dual.squared_lengths[i] + dual.bias)
        residuals = dual.residuals + i * width
        for k in range(width):
            q[k] = max(residuals[k] + (k == label), 0)  # rounding can take a residual below -1
        for k in range(width if loss.shares else 0):
            q[k] = max(residuals[k] + loss.shares[i * width + k], 0)
        gather(&dual, row, sums, padded, scores)
        for k in range(width):
            scores[k] = dual.gain * scores[k] + dual.intercept[k]
        for k in range(width if dual.offsets else 0):
            scores[k] += dual.offsets[i * width + k]
        _fetch(&dual, &loss, order + n, size - n)
        if loss.is_log:
            gap = settle_softmax(scores, q, &stiffness, 0, width, padded, moves + padded)
        else:
            gap = settle_joint(scores, q, stiffness, label, width, moves + padded)
        dual.gaps[i] = gap * dual.unit * cost if gap > 0 else gap
        if gap < 0:
            continue
        for k in range(width if loss.shares else 0):
            q[k] -= loss.shares[i * width + k]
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
