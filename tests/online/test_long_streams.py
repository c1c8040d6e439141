"""Streams too long to run, reached by setting the counters."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastmaxent.online import checkpoint
from fastmaxent.online.state import HISTORY, LAST, ROWS, SLOTS
from tests.online.cases import METHODS, bits, learnt, problem


def aged(learner, factor):
    """As if each row had come so many times."""
    state = learner.state
    state.totals[:SLOTS] *= factor
    state.columns[state.seen(), LAST] = state.totals[ROWS]
    if learner.rule.adaptive:
        state.columns[:, HISTORY] *= factor
    return learner


@pytest.mark.parametrize("n_classes", [2, 3])
def test_steps_below_a_weights_last_bit_still_add_up(n_classes):
    y = np.zeros(2_000_000, int)
    for label in range(1, n_classes):
        y[label::1000] = label
    X = sp.csr_matrix((len(y), 1))
    learner = aged(learnt(X, y), 2000)
    before = learner.model().predict_proba(X[:1])[0, 1]
    learner.learn(learner.prepare(X, y))
    assert learner.model().predict_proba(X[:1])[0, 1] == pytest.approx(before, rel=0.005)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_late_rows_give_the_same_bits_across_a_checkpoint(method, n_classes, tmp_path):
    X, y = problem(n_classes)
    whole, cut = (aged(learnt(X, y, method=method, alpha=1e-9), 2**24) for _ in range(2))
    whole.learn(whole.prepare(X, y))
    cut.learn(cut.prepare(X[:77], y[:77]))
    checkpoint.save(cut, tmp_path / "late.fmc")
    cut, _ = checkpoint.load(tmp_path / "late.fmc")
    cut.learn(cut.prepare(X[77:], y[77:]))
    assert bits(cut) == bits(whole)
    assert cut.n_rows == len(y) * (2**24 + 1)
