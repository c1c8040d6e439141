"""Coordinate descent on the quadratic model of a loss of one score a row, column by column.

The model's gradient in weight j is defect_j + x_j . pulls, and moving that weight by d adds
d * x_j * curvatures to the rows' pulls. The intercept follows each move to its own optimum,
which has the effect of centring every column without touching its zeros.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from core.arrays cimport doubles, int32s
from core.rows cimport Row, Rows, entry, entry_at, prefetch_row, row_at, rows_of
from core.simd cimport dot, prefetch, total
from core.thresholds cimport best_weight

cdef enum:
    BLOCK = 256

cdef double LONGEST_MOVE = 2  # in scores: where curvature vanishes, the model would leap for ever
cdef double FLAT = 0.003  # of a hinge's curvature, for the rows that a move may bring onto it


cdef struct Term:  # of one row, side by side so that one fetch brings both
    double pull
    double curvature


cdef struct Sums:  # over one column
    double pull
    double plain
    double absolute
    double squared


def descend(state, two, order, changes, bint only_violators):
    """Update the pairs in `order`, noting each one's gradient, and write the scores' `changes`.

    Returns the intercept's move and the sum of curvature * move ** 2.
    """
    cdef Rows columns = rows_of(state.columns)
    cdef const int32_t* pairs = int32s(order)
    cdef const double* defects = doubles(state.pairs.defects)
    cdef double* weights = doubles(state.pairs.weights)
    cdef const double* origin = doubles(state.origins)
    cdef double* gradients = doubles(state.pairs.gradients)
    cdef double* gains = doubles(state.gains)
    cdef const double* costs = doubles(two.loss.costs)
    cdef const double* residuals = doubles(two.residuals)
    cdef Term* terms = <Term*>doubles(state.scratch)
    cdef double* moved = doubles(changes)
    cdef double plain_l1 = state.penalty.l1, plain_l2 = state.penalty.l2
    shape = getattr(state.penalty, "shape", None)
    cdef const double* factors = doubles(shape and shape.factors)
    cdef const double* lower = doubles(shape and shape.lower)
    cdef const double* upper = doubles(shape and shape.upper)
    cdef double softness = getattr(two.loss, "softness", 0)
    cdef bint fit_intercept = state.fit_intercept
    cdef Py_ssize_t i, n, pair, size = len(order), n_rows = len(changes)
    cdef double mass = 0, imbalance = 0, shift = 0, progress = 0
    cdef double mean, curvature, gradient, reach, aim, move, factor, l1, l2
    cdef Row entries
    cdef Sums sums
    with nogil:
        mass = _linearise(costs, residuals, softness, n_rows, terms)
        imbalance = dot(costs, residuals, n_rows)
        for n in range(size):
            if n + 4 < size:
                prefetch(columns.starts + pairs[n + 4])
                prefetch(columns.stops + pairs[n + 4])
                prefetch_row(row_at(&columns, pairs[n + 2]))
            pair = pairs[n]
            entries = row_at(&columns, pair)
            if entries.floats:
                sums = _measure(entries, entries.floats, terms)
            else:
                sums = _measure(entries, <char*>NULL, terms)
            mean = sums.plain / mass if fit_intercept else 0
            gradient = gradients[pair] = defects[pair] + sums.pull - mean * imbalance
            gains[pair] *= 0.5
            factor = factors[pair] if factors else 1
            l1, l2 = factor * plain_l1, factor * plain_l2
            if only_violators and fabs(gradient + l2 * weights[pair]) <= l1:
                continue
            curvature = max(sums.squared - mean * sums.plain, 1e-7 * sums.squared) + 1e-250
            reach = LONGEST_MOVE * sums.absolute / sums.squared if sums.squared else INFINITY
            aim = best_weight(weights[pair], gradient, curvature, l1, l2)
            aim = min(max(aim, origin[pair] - reach), origin[pair] + reach)
            aim = min(max(aim, lower[pair]), upper[pair]) if lower else aim
            move = aim - weights[pair]
            if move:
                weights[pair] = aim
                gains[pair] += (curvature + l2) * move * move
                progress += (curvature + l2) * move * move
                imbalance += move * sums.plain
                if entries.floats:
                    _push(entries, entries.floats, move, terms)
                else:
                    _push(entries, <char*>NULL, move, terms)
        if fit_intercept:
            shift = -imbalance / mass
        for i in range(n_rows):
            moved[i] = (terms[i].pull - costs[i] * residuals[i]) / terms[i].curvature + shift
    return shift, progress - shift * imbalance


cdef inline double _linearise(
    const double* costs, const double* residuals, double softness, Py_ssize_t n_rows, Term* terms
) noexcept nogil:
    """Returns the sum of the curvatures. A squared loss has a softness, and the log loss none."""
    cdef double curvatures[BLOCK]
    cdef Py_ssize_t i, k, size, first = 0
    cdef double wrong, bend, mass = 0
    while first < n_rows:
        size = min(BLOCK, n_rows - first)
        for k in range(size):
            i = first + k
            wrong = fabs(residuals[i])
            # The floors let a row's change of score be read back from its change of pull.
            bend = (1 if wrong else FLAT) / softness if softness else wrong * max(1 - wrong, 1e-4)
            curvatures[k] = costs[i] * bend + 1e-100
            terms[i] = Term(costs[i] * residuals[i], curvatures[k])
        mass += total(&curvatures[0], size)
        first += size
    return mass


cdef inline Sums _measure(Row column, const entry* values, const Term* terms) noexcept nogil:
    cdef Sums a = Sums(0, 0, 0, 0), b = a  # two of each sum hide the latency of one
    cdef Py_ssize_t p
    for p in range(1, column.size, 2):
        _note(&a, entry_at(values, p - 1), terms[column.columns[p - 1]])
        _note(&b, entry_at(values, p), terms[column.columns[p]])
    if column.size & 1:
        _note(&a, entry_at(values, column.size - 1), terms[column.columns[column.size - 1]])
    return Sums(a.pull + b.pull, a.plain + b.plain, a.absolute + b.absolute, a.squared + b.squared)


cdef inline void _note(Sums* sums, double x, Term term) noexcept nogil:
    sums.pull += x * term.pull
    sums.plain += x * term.curvature
    sums.absolute += fabs(x * term.curvature)
    sums.squared += x * term.curvature * x


cdef inline void _push(Row column, const entry* values, double move, Term* terms) noexcept nogil:
    cdef Py_ssize_t p
    cdef Term* term
    for p in range(column.size):
        term = terms + column.columns[p]
        term.pull += move * entry_at(values, p) * term.curvature
