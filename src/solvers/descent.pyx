"""Coordinate descent on the quadratic model of a two-class loss, column by column.

The model's gradient in weight j is anchor_j + x_j . pulls, and moving that weight by d adds
d * x_j * curvatures to the rows' pulls. The intercept follows each move to its own optimum,
which has the effect of centring every column without touching its zeros.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

from core.arrays cimport doubles, int32s
from core.rows cimport Row, Rows, prefetch_row, row_at, rows_of, value
from core.simd cimport dot, prefetch, total
from core.thresholds cimport best_weight

cdef enum:
    BLOCK = 256

cdef double LONGEST_MOVE = 3  # in scores: where curvature vanishes, the model would leap for ever


cdef struct Term:  # of one row, side by side so that one fetch brings both
    double pull
    double curvature


cdef struct Sums:  # over one column
    double pull
    double plain
    double absolute
    double squared


def descend(state, block, order, scratch, changes, double l1, bint only_violators):
    """Update the pairs in `order`, noting each one's gradient, and add the moves to `changes`.

    Returns the intercept's move and the sum of curvature * move ** 2.
    """
    cdef Rows columns = rows_of(state.columns)
    cdef const int32_t* pairs = int32s(order)
    cdef const double* anchors = doubles(state.anchors)
    cdef double* weights = doubles(state.weights)
    cdef double* gradients = doubles(state.gradients)
    cdef double* gains = doubles(state.gains)
    cdef const double* costs = doubles(block.loss.costs)
    cdef const double* residuals = doubles(block.residuals)
    cdef const double* anchor_residuals = doubles(block.anchor_residuals)
    cdef Term* terms = <Term*>doubles(scratch)
    cdef double* moved = doubles(changes)
    cdef double l2 = state.penalty.l2
    cdef bint fit_intercept = state.fit_intercept
    cdef Py_ssize_t i, n, pair, size = len(order), n_rows = len(scratch)
    cdef double mass = 0, imbalance = 0, shift = 0, progress = 0
    cdef double mean, curvature, gradient, reach, move
    cdef Row entries
    cdef Sums sums
    with nogil:
        mass = _linearise(costs, residuals, anchor_residuals, n_rows, terms)
        imbalance = dot(costs, residuals, n_rows)
        for n in range(size):
            if n + 4 < size:
                prefetch(columns.starts + pairs[n + 4])
                prefetch(columns.stops + pairs[n + 4])
                prefetch_row(row_at(&columns, pairs[n + 2]))
            pair = pairs[n]
            entries = row_at(&columns, pair)
            sums = _measure(entries, terms)
            mean = sums.plain / mass if fit_intercept else 0
            gradient = gradients[pair] = anchors[pair] + sums.pull - mean * imbalance
            gains[pair] = 0
            if only_violators and fabs(gradient + l2 * weights[pair]) <= l1:
                continue
            curvature = max(sums.squared - mean * sums.plain, 1e-7 * sums.squared) + 1e-250
            reach = LONGEST_MOVE * sums.absolute / (sums.squared + 1e-250)
            move = best_weight(weights[pair], gradient, curvature, l1, l2) - weights[pair]
            move = min(max(move, -reach), reach)
            if move:
                weights[pair] += move
                gains[pair] = (curvature + l2) * move * move
                progress += gains[pair]
                imbalance += move * sums.plain
                _push(entries, move, terms)
        if fit_intercept:
            shift = -imbalance / mass
        for i in range(n_rows):
            moved[i] = (
                terms[i].pull - costs[i] * (residuals[i] - anchor_residuals[i])
            ) / terms[i].curvature + shift
    return shift, progress - shift * imbalance


cdef inline double _linearise(
    const double* costs, const double* residuals, const double* anchor_residuals,
    Py_ssize_t n_rows, Term* terms,
) noexcept nogil:
    """Returns the sum of the curvatures."""
    cdef double curvatures[BLOCK]
    cdef Py_ssize_t i, k, size, first = 0
    cdef double pull, wrong, mass = 0
    while first < n_rows:
        size = min(BLOCK, n_rows - first)
        for k in range(size):
            i = first + k
            pull, wrong = residuals[i] - anchor_residuals[i], fabs(residuals[i])
            # The floor lets a row's change of score be read back from its change of pull.
            curvatures[k] = costs[i] * max(wrong * (1 - wrong), 1e-4 * fabs(pull)) + 1e-100
            terms[i] = Term(costs[i] * pull, curvatures[k])
        mass += total(&curvatures[0], size)
        first += size
    return mass


cdef inline Sums _measure(Row entries, const Term* terms) noexcept nogil:
    cdef Sums sums = Sums(0, 0, 0, 0)
    cdef Py_ssize_t p
    cdef double x, weighted
    for p in range(entries.size):
        x = value(entries, p)
        weighted = x * terms[entries.columns[p]].curvature
        sums.pull += x * terms[entries.columns[p]].pull
        sums.plain += weighted
        sums.absolute += fabs(weighted)
        sums.squared += weighted * x
    return sums


cdef inline void _push(Row entries, double move, Term* terms) noexcept nogil:
    cdef Py_ssize_t p
    cdef Term* term
    for p in range(entries.size):
        term = terms + entries.columns[p]
        term.pull += move * value(entries, p) * term.curvature
