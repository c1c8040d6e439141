import fastmaxent as fm
from fastmaxent import plot
from tests.data import text


def test_convergence_draws_each_gap(ax):
    clf = fm.LogisticRegression().fit(*text())
    gaps = plot.convergence(clf, ax=ax).lines[0].get_ydata()
    assert gaps.tolist() == [step.gap for step in clf.history_]
    assert ax.get_ylim()[0] < clf.gap_ < clf.tol < ax.get_ylim()[1]
