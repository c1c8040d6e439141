"""What an online method does to each column of a row, whatever the number of classes.

A column's values are divided by its scale, the largest that it has had, and its weights are kept
in those units. So every number here is moderate, and float32 is enough.

The three methods are one update. A column stores v, and pays its penalty when it is read:

    w = soft_threshold(v, rate * owed * l1) / (1 + rate * owed * l2)
    v' = w + keep * (v - w) - rate' * gradient

AdaGrad and SGD owe for the rows since the column was last seen, and keep = 0. FTRL-proximal owes
for every row, and keep = rate' / rate: its usual z is -v / rate. The average of SGD's iterates is
w - lag / rows^2, where `lag` sums each change of w times the square of the time at which it came.

A row's columns are copied into blocks, so that these loops run across vector lanes.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t

from core.simd cimport dot

cdef extern from "core/simd.h" nogil:
    float soft_threshold "fm_soft_threshold_float"(float x, float threshold)
    float as_float "fm_float"(int32_t bits)
    int32_t as_integer "fm_bitsf"(float x)

cdef enum:
    BLOCK = 256
    LANES = 16  # a block is padded to whole vectors


cdef struct Column:
    float scale  # 0 until it is seen
    float last  # the time then; rounding it loses nothing, as the differences still add up
    float history  # the sum of squared gradients or, for SGD with two classes, the lag
    float weight  # v or, with more classes, the bits of the slot that holds them all


cdef struct Block:
    Column copies[BLOCK]
    int32_t places[BLOCK]
    int32_t slots[BLOCK]
    float x[BLOCK]
    float scale[BLOCK]
    float last[BLOCK]
    float history[BLOCK]
    float weight[BLOCK]
    float rate[BLOCK]
    float gain[BLOCK]
    float threshold[BLOCK]
    float keep[BLOCK]
    float step[BLOCK]  # rate' * x
    float terms[BLOCK]
    int size
    char alignment[60]


cdef struct Rule:
    bint adaptive, proximal, averaged, penalised
    float l1, l2  # in the input's units
    float ridge  # in the scaled ones
    float prior  # squared gradients that every column starts with
    float now, rate, dither


cdef inline float tiny() noexcept nogil:
    """A smaller value counts as zero, so that no weight overflows in the input's units."""
    return 1e-20


cdef inline int whole(const Block* b) noexcept nogil:
    return (b.size + LANES - 1) & -LANES


cdef inline void pad(Block* b) noexcept nogil:
    cdef int p
    for p in range(b.size, whole(b)):
        b.copies[p], b.x[p] = Column(1, 0, 0, 0), 0


cdef inline float rescale(Block* b, Rule rule) noexcept nogil:
    """Unpack the copies, scale x, and return its squared length.

    A scale that grows leaves v alone. That shrinks the true weight, which was learnt on smaller
    values and could otherwise give any score.
    """
    cdef int p
    cdef float inverse, shrink, one = 1
    for p in range(whole(b)):
        b.scale[p] = max(max(b.copies[p].scale, fabsf(b.x[p])), tiny())
        inverse = one / b.scale[p]
        shrink = b.copies[p].scale * inverse if rule.adaptive else one
        b.x[p] *= inverse
        b.history[p] = b.copies[p].history * shrink * shrink
        b.last[p], b.weight[p] = b.copies[p].last, b.copies[p].weight
    return dot(&b.x[0], &b.x[0], whole(b))


cdef inline void charge(Block* b, Rule rule, bint has_intercept) noexcept nogil:
    """Find the penalty that is owed: w = gain * soft_threshold(v, threshold)."""
    cdef int p
    cdef float inverse, owed, one = 1, most = 1e30
    for p in range(whole(b)):
        b.rate[p] = rule.rate
    if rule.adaptive:
        for p in range(whole(b)):
            b.rate[p] /= sqrtf(rule.prior + b.history[p])
    for p in range(whole(b)):
        inverse = one / b.scale[p]
        owed = b.rate[p] * (rule.now - b.last[p] * <float>(not rule.proximal))
        b.threshold[p] = owed * min(rule.l1 * inverse, most)
        b.gain[p] = one / (one + owed * (min(rule.l2 * inverse * inverse, most) + rule.ridge))
    if has_intercept:
        b.gain[0], b.threshold[0] = 1, 0


cdef inline float adapt(Block* b, Rule rule, float squared_residual) noexcept nogil:
    """Find the steps, and return how far a unit of residual will move the row's own score."""
    cdef int p
    if rule.adaptive:
        for p in range(whole(b)):
            b.history[p] += squared_residual * b.x[p] * b.x[p]
            b.terms[p] = rule.rate / sqrtf(rule.prior + b.history[p])
            b.step[p] = b.terms[p] * b.x[p]
    else:
        for p in range(whole(b)):
            b.step[p] = rule.rate * b.x[p]
    if not rule.penalised:
        return dot(&b.step[0], &b.x[0], whole(b))
    for p in range(whole(b)):
        b.keep[p] = b.terms[p] / b.rate[p] if rule.proximal else <float>0
    # What the penalty takes back is no move. SGD's steps have no other bound, so all of them count.
    for p in range(whole(b)):
        b.terms[p] = b.step[p] * b.gain[p] if rule.adaptive else b.step[p]
    return dot(&b.terms[0], &b.x[0], whole(b))


cdef inline float paid(const Block* b, int p, float v) noexcept nogil:
    return b.gain[p] * soft_threshold(v, b.threshold[p])


cdef inline float moved(float v, float step, float dither) noexcept nogil:
    """v + step, rounded up or down so that it is right on average.

    Rounding to the nearest would drop the many small steps of a common class, and keep the few
    large ones of a rare class.
    """
    cdef int32_t exponent = 0x7F800000
    return v + (step + dither * as_float(as_integer(v) & exponent))


cdef inline void settle(const Block* b, int p, Rule rule, float* v, float* lag) noexcept nogil:
    """Pay one weight's penalty. For the average, that happened when the column was last seen."""
    cdef float w = paid(b, p, v[0])
    if rule.averaged:
        lag[0] += b.last[p] * b.last[p] * (w - v[0])
    v[0] = w + b.keep[p] * (v[0] - w)


cdef inline void put_back(Block* b, Rule rule, Column* columns) noexcept nogil:
    cdef int p
    for p in range(whole(b)):
        b.copies[p].scale, b.copies[p].last = b.scale[p], rule.now
        b.copies[p].history, b.copies[p].weight = b.history[p], b.weight[p]
    for p in range(b.size):
        columns[b.places[p]] = b.copies[p]
