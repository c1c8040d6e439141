"""The state of dual ascent, as its kernels see it.

The weights are -sum(cost * x * residuals). With a tether they are gain * soft_threshold(sums),
which moves no faster than gain * sums.
"""

from core.arrays cimport doubles, floats
from core.rows cimport Row, Rows, row_gather, row_gather_beyond, rows_of
from core.simd cimport real


cdef struct Dual:
    Rows rows
    const double* costs
    const double* squared_lengths
    const double* offsets  # or NULL
    double* residuals
    double* intercept
    float* gaps
    double bias  # the square of the constant column that carries the intercept
    double unit  # of the costs
    double gain
    double threshold
    Py_ssize_t width
    Py_ssize_t padded
    bint is_cached  # the sums are so few that fetching them early would only cost time


cdef inline Dual dual_of(object state):
    problem = state.problem
    return Dual(
        rows_of(problem.matrix), doubles(state.costs), doubles(problem.squared_lengths),
        doubles(problem.offsets), doubles(state.residuals), doubles(state.intercept),
        floats(state.schedule.gaps), state.bias, state.unit, state.gain, state.threshold,
        len(state.intercept), state.sums.shape[1], state.sums.nbytes <= 2**19,
    )


cdef inline void gather(
    const Dual* dual, Row row, const real* sums, Py_ssize_t width, real* scores
) noexcept nogil:
    """The row's product with the weights, over the gain."""
    cdef Py_ssize_t k
    for k in range(width):
        scores[k] = 0
    if dual.threshold:
        row_gather_beyond(row, sums, <real>dual.threshold, width, scores)
    else:
        row_gather(row, sums, width, scores)
