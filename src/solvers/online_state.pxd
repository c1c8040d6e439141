"""The arrays of online/state.py and the rule of online/settings.py, as the kernels see them.

Place 0 of the columns is the intercept. With more than two classes, a column gets a slot of weights
when it is first seen.
"""

from libc.math cimport sqrt

from core.arrays cimport doubles, floats
from solvers.online_columns cimport Column, Rule


cdef struct Totals:  # online/state.py names them in the same order
    double rows, weight, length, loss, scored, slots


cdef struct Learner:
    Rule rule
    Column* columns
    float* weights  # (slots, lanes); NULL with two classes
    float* lags
    Totals* totals
    double* class_totals
    Py_ssize_t n_classes, lanes, n_slots
    double learning_rate, ridge, patience
    bint has_intercept, scoring


cdef inline Learner learner_of(state, rule):
    cdef Learner self
    self.rule = Rule(
        rule.adaptive, rule.proximal, rule.averaged, bool(rule.l1 or rule.l2 or rule.ridge),
        rule.l1, rule.l2, 0, rule.prior, 0, 0, 0,
    )
    self.columns, self.totals = <Column*>floats(state.columns), <Totals*>doubles(state.totals)
    self.weights, self.lags = floats(state.weights), floats(state.lags)
    self.n_slots, self.lanes = state.weights.shape if self.weights else (0, 1)
    self.class_totals, self.n_classes = doubles(state.class_totals), len(state.class_totals)
    self.learning_rate, self.ridge, self.patience = rule.learning_rate, rule.ridge, rule.patience
    self.has_intercept, self.scoring = rule.has_intercept, rule.scoring
    return self


cdef inline void schedule(Learner* self) noexcept nogil:
    """SGD shares its rate out over the mean row, so that long rows move a score no further."""
    cdef double rows = self.totals.rows, length = max(self.totals.length / max(rows, 1), 1)
    self.rule.ridge = self.ridge * length
    if self.rule.adaptive:
        self.rule.rate = self.learning_rate
    else:
        length = max(length, 8)  # a few columns get every row's noise, with nothing to share it
        self.rule.rate = self.learning_rate / (length * sqrt(1 + rows / self.patience))
