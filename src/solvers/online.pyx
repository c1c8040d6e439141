"""Learns rows one at a time. online_columns.pxd has the update.

No sum depends on anything but the row and the state, so neither do the bits.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from core.arrays cimport doubles, floats, int32s
from core.rows cimport (
    Row, Rows, entry, entry_at, prefetch_bytes, prefetch_rest, prefetch_row, row_at, row_before,
    row_gather, row_spread, rows_of,
)
from core.simd cimport add_beyond, dot, exp, largest, log, log1p, prefetch, total
from core.softmax cimport sigmoid
from solvers.online_columns cimport (
    BLOCK, Block, Column, Rule, adapt, as_float, as_integer, charge, moved, pad, paid, put_back,
    rescale, settle, tiny, whole,
)
from solvers.online_state cimport Learner, Totals, learner_of, schedule

cdef enum:
    WORK = 1 << 26  # weights visited before Python gets a chance to see Ctrl-C
    LONG_STREAM = 1 << 20  # rows after which a step can be as small as a weight's last bit

cdef double EXTREME = 25  # a score beyond it would give squared gradients that are subnormal


def learn(state, rule, batch, places, Py_ssize_t start):
    """Learn rows from `start`, and return the first that is left.

    It stops at a row that may need more slots, or whose class has a negative number in `places`.
    """
    cdef Learner self = learner_of(state, rule)
    cdef Rows rows = rows_of(batch.matrix)
    cdef const int32_t* labels = int32s(batch.labels)
    cdef const int32_t* place_of = int32s(places)
    cdef const double* costs = doubles(batch.weights)
    cdef Py_ssize_t following, i = start, last = len(batch.labels) - 1
    cdef int64_t work = 0
    cdef Row row
    block_room = np.empty((batch.longest // BLOCK + 2) * sizeof(Block) // 4, np.float32)
    score_room = np.empty(2 * self.lanes, np.float32)
    cdef Block* blocks = <Block*>((<size_t>floats(block_room) + 63) & ~<size_t>63)
    cdef float* scores = floats(score_room)
    with nogil:
        while i <= last and work < WORK:
            following = min(i + 1, last)
            row = row_before(&rows, i, rows.starts[following])
            prefetch_row(row_at(&rows, min(i + 3, last)))
            if costs[i]:
                if place_of[labels[i]] < 0:
                    break
                if self.weights and self.totals.slots + row.size >= self.n_slots:
                    break
                learn_row(&self, row, place_of[labels[i]], costs[i], blocks, scores)
            prefetch_rest(row_at(&rows, following), row.size, self.columns + 1, sizeof(Column))
            work += (row.size + 16) * (self.lanes + 8)
            i += 1
    return i


cdef inline void learn_row(
    Learner* self, Row row, int label, double weight, Block* blocks, float* scores
) noexcept nogil:
    cdef Totals* totals = self.totals
    cdef Py_ssize_t n, n_blocks
    cdef double cost, loss, wrong, squares, length = 0, reach = 0
    if row.doubles:
        n_blocks = take(self, row, row.doubles, blocks)
    elif row.floats:
        n_blocks = take(self, row, row.floats, blocks)
    else:
        n_blocks = take(self, row, <char*>NULL, blocks)
    for n in range(n_blocks):
        if self.weights:
            find_slots(self, blocks + n)
        length += rescale(blocks + n, self.rule)
    self.rule.now, self.rule.dither = totals.rows, dither_at(<uint64_t>totals.rows)
    if self.rule.penalised:
        schedule(self)  # as reading the weights would, before this row
        for n in range(n_blocks):
            charge(blocks + n, self.rule, self.has_intercept and n == 0)
    if self.weights:
        loss = softmax_residuals(self, blocks, n_blocks, label, scores)
        squares = dot(scores, scores, self.lanes)
    else:
        loss = logistic_residual(self, blocks, n_blocks, label, scores)
        squares = scores[0] * scores[0]
    wrong = fabs(scores[label if self.weights else 0])

    totals.rows += 1
    totals.weight += weight
    totals.length += length
    self.class_totals[label] += weight
    if self.scoring:
        totals.scored += weight
        totals.loss += weight * loss
    cost = weight / totals.weight * totals.rows  # as in the batch objective, only ratios matter
    schedule(self)
    for n in range(n_blocks):
        reach += adapt(blocks + n, self.rule, cost * squares)
    cost *= restraint(cost * reach * squares / (wrong * wrong), wrong, loss)
    for n in range(self.lanes):
        scores[n] *= <float>-cost
    for n in range(n_blocks):
        if self.weights:
            move_many(self, blocks + n, scores)
        else:
            move_one(blocks + n, self.rule, scores[0])
        put_back(blocks + n, self.rule, self.columns)


cdef inline float dither_at(uint64_t row) noexcept nogil:
    """Within half of float32's epsilon. The golden ratio spreads it evenly over periodic rows."""
    cdef int32_t turn = <int32_t>(row * 0x9E3779B97F4A7C15ULL >> 32)
    return turn * (1.0 / (1ULL << 55)) if row >= LONG_STREAM else 0


cdef inline double restraint(double stiffness, double wrong, double loss) noexcept nogil:
    """The share of its step that a heavy or long row may take.

    The step would lower the log odds against the label by stiffness * wrong. Taken in many small
    parts, each with a new gradient, it could not lower them by more than log(1 + stiffness * odds).
    """
    if stiffness <= 1:
        return 1
    return min((loss + log(exp(-loss) + stiffness * wrong)) / (stiffness * wrong), 1)


cdef inline Py_ssize_t take(
    Learner* self, Row row, const entry* values, Block* blocks
) noexcept nogil:
    """Copy the row's columns into blocks, and count those. Repeats add up, and zeros are dropped.

    Until `put_back`, a column's scale is a negative number that says where its copy is.
    """
    cdef Column* columns = self.columns
    cdef Block* b = blocks
    cdef Py_ssize_t p, place
    cdef int32_t mark, first = 0, size = 0
    cdef float x
    if self.has_intercept:
        b.copies[0], b.places[0], b.x[0], size = columns[0], 0, 1, 1
    for p in range(row.size):
        place = p + 1
        if row.columns:
            prefetch(columns + 1 + row.upcoming[p])
            place = row.columns[p] + 1
        x, mark = entry_at(values, p), as_integer(columns[place].scale)
        if mark < 0:
            blocks[~mark // BLOCK].x[~mark % BLOCK] += x
        elif fabs(x) >= tiny():
            if size == BLOCK:
                b.size = size
                b, first, size = b + 1, first + BLOCK, 0
            b.copies[size], b.places[size], b.x[size] = columns[place], place, x
            columns[place].scale = as_float(~(first + size))
            size += 1
    b.size = size
    pad(b)
    return b - blocks + 1


cdef inline double logistic_residual(
    const Learner* self, Block* blocks, Py_ssize_t n_blocks, int label, float* residual
) noexcept nogil:
    """Write the residual, and return the loss."""
    cdef Py_ssize_t n
    cdef int p
    cdef double sign = 1 - 2 * label, error = 0
    cdef Block* b
    for n in range(n_blocks):
        b = blocks + n
        if self.rule.penalised:
            for p in range(whole(b)):
                b.terms[p] = paid(b, p, b.weight[p])
        error += sign * dot(&b.x[0], &b.terms[0] if self.rule.penalised else &b.weight[0], whole(b))
    residual[0] = sign * sigmoid(max(error, -EXTREME))
    return max(error, 0) + log1p(exp(-fabs(error)))


cdef inline void move_one(Block* b, Rule rule, float amount) noexcept nogil:
    cdef int p
    cdef float delayed = amount * rule.now * rule.now
    if rule.penalised:
        for p in range(whole(b)):
            settle(b, p, rule, &b.weight[p], &b.history[p])
    for p in range(whole(b)):
        b.weight[p] = moved(b.weight[p], amount * b.step[p], rule.dither)
    if rule.averaged:
        for p in range(whole(b)):
            b.history[p] += delayed * b.step[p]


cdef inline void find_slots(Learner* self, Block* b) noexcept nogil:
    cdef int p
    cdef int32_t n_used = <int32_t>self.totals.slots
    cdef bint is_new
    for p in range(b.size):
        is_new = b.copies[p].scale == 0
        b.slots[p] = n_used if is_new else as_integer(b.copies[p].weight)
        b.copies[p].weight = as_float(b.slots[p])
        n_used += is_new
        prefetch_bytes(self.weights + b.slots[p] * self.lanes, min(4 * self.lanes, 256))
    self.totals.slots = n_used


cdef inline Row slot_row(const Block* b, const float* values) noexcept nogil:
    return Row(b.size, &b.slots[0], &b.slots[0], NULL, values)


cdef double softmax_residuals(
    const Learner* self, Block* blocks, Py_ssize_t n_blocks, int label, float* scores
) noexcept nogil:
    """Write the residuals over `scores`, and return the loss."""
    cdef Py_ssize_t n, lanes = self.lanes & ~7
    cdef int k, p, n_classes = self.n_classes
    cdef float top, lead, own, rivals, share, floor = -EXTREME
    cdef Block* b
    for k in range(lanes):
        scores[k] = 0 if k < n_classes else <float>-1e30
    for n in range(n_blocks):
        b = blocks + n
        if self.rule.penalised:
            for p in range(b.size):
                add_beyond(
                    scores, b.x[p] * b.gain[p], self.weights + b.slots[p] * lanes, b.threshold[p],
                    lanes,
                )
        else:
            row_gather(slot_row(b, b.x), self.weights, lanes, scores)
        if self.lags:
            for p in range(b.size):
                prefetch_bytes(self.lags + b.slots[p] * lanes, min(4 * lanes, 256))
    top = largest(scores, lanes)
    lead = top - scores[label]
    for k in range(lanes):
        scores[k] = exp(max(scores[k] - top, floor)) * <float>(k < n_classes)
    own, scores[label] = scores[label], 0
    rivals = total(scores, lanes)  # summed apart, which keeps a tiny residual accurate
    scores[label], share = -rivals, 1 / (rivals + own)
    for k in range(lanes):
        scores[k] *= share
    return lead + log1p(rivals + (own - 1.0))


cdef void move_many(const Learner* self, Block* b, float* amounts) noexcept nogil:
    cdef Py_ssize_t k, first, lanes = self.lanes & ~7
    cdef int p
    cdef Rule rule = self.rule
    cdef float step
    cdef float* slot
    cdef float* lags = self.lags if self.lags else self.weights  # then never touched
    if rule.penalised:
        for p in range(b.size):
            first = b.slots[p] * lanes
            for k in range(first, first + lanes):
                settle(b, p, rule, self.weights + k, lags + k)
    if rule.dither:
        for p in range(b.size):
            step, slot = b.step[p], self.weights + b.slots[p] * lanes
            for k in range(lanes):
                slot[k] = moved(slot[k], amounts[k] * step, rule.dither)
    else:
        row_spread(slot_row(b, b.step), amounts, lanes, self.weights)
    if self.lags:
        for k in range(lanes):
            amounts[lanes + k] = amounts[k] * rule.now * rule.now
        row_spread(slot_row(b, b.step), amounts + lanes, lanes, self.lags)
