import numpy as np

import fastmaxent as fm
from fastmaxent import plot
from tests.data import text


def test_convergence_draws_each_gap(ax):
    clf = fm.LogisticRegression().fit(*text())
    gaps = plot.convergence(clf, ax=ax).lines[0].get_ydata()
    assert gaps.tolist() == [step.gap for step in clf.history_]
    assert ax.get_ylim()[0] < clf.gap_ < clf.tol < ax.get_ylim()[1]


def test_given_the_data_it_measures_every_step_of_the_same_fit(ax):
    clf = fm.LogisticRegression().fit(*text())
    steps, gaps = plot.convergence(clf, *text(), ax=ax).lines[0].get_data()
    assert steps[-1] == clf.n_iter_
    assert gaps[-1] == clf.gap_
    assert np.isfinite(gaps).sum() > np.isfinite([step.gap for step in clf.history_]).sum()
    assert clf.callback is None
