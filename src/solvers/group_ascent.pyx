"""Dual ascent on groups of candidates, one group at a time.

The softmax's step takes each candidate's residual to move only its own score, by its stiffness.
That is exact for rows with no column in common. Real ones may overlap in any way, so a step is
checked against the scores that it brings about, while the rows are in the cache. It gains as long
as they move less than twice as far as was assumed; otherwise it is taken again, more stiffly. Each
group remembers by what factor its scores outran the assumption.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

import numpy as np

from core.arrays cimport doubles, floats, int32s, int64s, is_single
from core.rows cimport Row, prefetch_bytes, prefetch_row, row_add, row_at, row_before
from core.simd cimport prefetch, real
from solvers.dual cimport Dual, dual_of, gather
from solvers.log_steps cimport settle_softmax

cdef enum:
    SCRATCH_VECTORS = 9
    MOST_TRIES = 40


cdef struct Groups:
    const int64_t* bounds
    const int64_t* anchors
    const double* targets
    float* factors
    Py_ssize_t room  # of a scratch vector


def ascend(state, segments, factors, order):
    """Update the groups in `order`, noting each one's share of the duality gap before its step."""
    sums = state.sums
    cdef Dual dual = dual_of(state)
    cdef Groups groups = Groups(
        int64s(segments.bounds), int64s(segments.anchors), doubles(segments.targets),
        floats(factors), _padded(segments.longest),
    )
    scratch = np.zeros(SCRATCH_VECTORS * groups.room, sums.dtype)
    if is_single(sums):
        _ascend(dual, groups, int32s(order), len(order), floats(sums), floats(scratch))
    else:
        _ascend(dual, groups, int32s(order), len(order), doubles(sums), doubles(scratch))


cdef inline Py_ssize_t _padded(Py_ssize_t size) noexcept nogil:
    return (size + 7) & ~7


cdef void _ascend(
    Dual dual, Groups groups, const int32_t* order, Py_ssize_t size, real* sums, real* scratch
) noexcept:
    cdef Py_ssize_t n
    with nogil:
        for n in range(size):
            if n + 8 < size:
                _fetch(&dual, &groups, order + n)
            _settle(&dual, &groups, order[n], order[min(n + 1, size - 1)], sums, scratch)


cdef inline void _fetch(
    const Dual* dual, const Groups* groups, const int32_t* order
) noexcept nogil:
    """Groups come in random order, so each step of the chain of addresses is fetched early."""
    cdef Py_ssize_t i, first = groups.bounds[order[4]]
    cdef Py_ssize_t size = 8 * min(groups.bounds[order[4] + 1] - first, 64)
    prefetch_bytes(groups.bounds + order[8], 16)
    prefetch(groups.anchors + order[8])
    prefetch(groups.factors + order[8])
    prefetch(dual.gaps + order[8])
    prefetch(dual.costs + first)
    prefetch_bytes(dual.rows.starts + first, size)
    prefetch_bytes(dual.rows.stops + first, size)
    prefetch_bytes(dual.squared_lengths + first, size)
    prefetch_bytes(dual.residuals + first, size)
    prefetch_bytes(groups.targets + first, size)
    first = groups.bounds[order[2]]
    for i in range(first, min(groups.bounds[order[2] + 1], first + 32)):
        prefetch_row(row_at(&dual.rows, i))


cdef real _score(const Dual* dual, Row row, const real* sums) noexcept nogil:
    """Over the gain. Not inlined, which spares the compiler a second copy of every loop."""
    cdef real score
    gather(dual, row, sums, 1, &score)
    return score


cdef inline void _settle(
    Dual* dual, const Groups* groups, Py_ssize_t g, Py_ssize_t following, real* sums, real* scratch
) noexcept nogil:
    cdef Py_ssize_t k, first = groups.bounds[g], size = groups.bounds[g + 1] - first
    cdef Py_ssize_t padded = _padded(size), anchor = groups.anchors[g] - first
    cdef real* before = scratch  # the scores, without their offsets
    cdef real* old = scratch + padded
    cdef real* moves = scratch + 2 * padded
    cdef real* scores = scratch + 3 * padded
    cdef real* q = scratch + 4 * padded
    cdef real* stiffness = scratch + 5 * padded
    cdef const double* targets = groups.targets + first
    cdef const int64_t* starts = dual.rows.starts + first
    cdef double* residuals = dual.residuals + first
    # Rows prefetch the weights that the same stretch of the following group needs.
    cdef int64_t ahead = dual.rows.starts[groups.bounds[following]] - starts[0]
    cdef double cost = dual.costs[first], factor = groups.factors[g], gain = dual.gain
    cdef double rounding = 1e-6 if real is float else 1e-14
    cdef double rivals, residual, move, assumed, seen, noise
    cdef real gap, after
    for k in range(size):
        before[k] = _score(dual, row_at(&dual.rows, first + k), sums)
        old[k], moves[k] = max(residuals[k] + targets[k], 0), 0
    for k in range(size, padded):
        old[k] = stiffness[k] = 0
    for _ in range(MOST_TRIES):
        for k in range(padded):
            q[k] = old[k]
        for k in range(size):
            scores[k] = gain * before[k] + (dual.offsets[first + k] if dual.offsets else 0)
            stiffness[k] = factor * cost * gain * dual.squared_lengths[first + k]
        gap = settle_softmax(scores, q, stiffness, 1, size, padded, stiffness + padded)
        rivals = 0
        for k in range(size):
            rivals += q[k] - targets[k] if k != anchor else 0
        for k in range(size):
            residual = q[k] - targets[k] if k != anchor else -rivals
            move, residuals[k] = residual - residuals[k], residual
            moves[k] += move
            row_add(
                row_before(&dual.rows, first + k, max(starts[k] + ahead, 0)),
                <real>(-cost * move), sums,
            )
        assumed = seen = noise = 0
        for k in range(size):
            after = _score(dual, row_before(&dual.rows, first + k, starts[k]), sums)
            assumed += <double>stiffness[k] * moves[k] * moves[k]
            seen += gain * moves[k] * (before[k] - after)
            noise += rounding * fabs(moves[k]) * (1 + gain * fabs(after))
        if seen <= 1.6 * assumed + noise or not assumed:
            break
        factor *= (seen - noise) / assumed
    if assumed > 10 * noise:
        factor = max(factor * (1 + seen / assumed) / 2, 0.02)
    groups.factors[g], dual.gaps[g] = factor, gap * dual.unit * cost
