"""Reads the weights out of an online learner, with the penalty that they owe, and averaged."""

from libc.stdint cimport int32_t

import numpy as np

from core.arrays cimport floats, int32s
from core.rows cimport prefetch_bytes
from solvers.online_columns cimport BLOCK, Block, Rule, as_integer, charge, pad, paid, rescale
from solvers.online_state cimport Learner, learner_of, schedule


def read(state, rule, chosen, Py_ssize_t first, order, out):
    """Write the weights, in the input's units, with the classes in `order`. It changes no state.

    `out` has a row for each place in `chosen` or, if that is None, for each from `first` on.
    """
    cdef Learner self = learner_of(state, rule)
    cdef const int32_t* places = int32s(chosen)
    cdef const int32_t* classes = int32s(order)
    cdef float* weights = floats(out)
    cdef Py_ssize_t done = 0, size = len(out), width = out.shape[1]
    cdef int p
    cdef Block b
    room = np.empty(self.lanes, np.float32)
    cdef float* scratch = floats(room)
    with nogil:
        schedule(&self)
        self.rule.now = self.totals.rows
        while done < size:
            b.size = min(size - done, BLOCK)
            for p in range(b.size):
                b.copies[p] = self.columns[places[done + p] if places else first + done + p]
                b.x[p] = 0
            pad(&b)
            rescale(&b, self.rule)
            charge(&b, self.rule, not places and first + done == 0)
            read_block(&self, &b, classes, width, scratch, weights + done * width)
            done += b.size


cdef inline void read_block(
    const Learner* self, const Block* b, const int32_t* classes, Py_ssize_t width,
    float* unordered, float* out,
) noexcept nogil:
    cdef Rule rule = self.rule
    cdef Py_ssize_t k, first
    cdef int p
    cdef float sign = 1 - 2 * classes[0]
    cdef const float* lags = self.lags if self.lags else self.weights  # then never used
    if not self.weights:
        for p in range(b.size):
            out[p] = sign * final(b, p, rule, b.weight[p], b.history[p]) + <float>0  # never -0
        return
    for p in range(b.size):
        if p + 8 < b.size:
            first = as_integer(b.weight[p + 8]) * self.lanes
            prefetch_bytes(self.weights + first, 4 * self.lanes)
            if self.lags:
                prefetch_bytes(self.lags + first, 4 * self.lanes)
        if b.copies[p].scale:
            first = as_integer(b.weight[p]) * self.lanes
            for k in range(self.lanes):
                unordered[k] = final(b, p, rule, self.weights[first + k], lags[first + k])
            for k in range(width):
                out[p * width + k] = unordered[classes[k]]


cdef inline float final(const Block* b, int p, Rule rule, float v, float lag) noexcept nogil:
    cdef float one = 1, w = paid(b, p, v)
    if rule.averaged:
        w -= (lag + b.last[p] * b.last[p] * (w - v)) * (one / max(rule.now * rule.now, one))
    return w * (one / b.scale[p])
