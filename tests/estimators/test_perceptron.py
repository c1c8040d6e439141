import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import Perceptron

import fastmaxent as fm
from tests import data


def test_two_classes_follow_scikit_learns_updates():
    X, y = data.table(200)
    weights = np.random.default_rng(0).random(len(y))
    ours = fm.Perceptron(average=False, max_iter=4, shuffle=False).fit(X, y, weights)
    peer = Perceptron(max_iter=4, tol=None, shuffle=False).fit(X, y, sample_weight=weights)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-10)
    assert (ours.n_iter_, ours.separated_) == (4, False)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("average", [False, True])
def test_many_classes_follow_the_textbook(average, form):
    X, y = data.table(100, n_classes=4)
    weights, visited = np.zeros((4, 9)), []
    for x, label in 3 * list(zip(np.c_[X, np.ones(100)], y, strict=True)):
        scores = weights @ x
        rival = np.where(np.arange(4) == label, -np.inf, scores).argmax()
        if scores[rival] >= scores[label]:
            weights[[label, rival]] += x, -x
        visited.append(weights.copy())
    fitted = fm.Perceptron(average=average, max_iter=3, shuffle=False).fit(form(X), y)
    expected = np.mean(visited, axis=0) if average else weights
    assert_allclose(np.c_[fitted.coef_, fitted.intercept_], expected, atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_it_stops_when_it_separates_the_data(n_classes):
    X, y = data.text(300, n_classes=n_classes)
    fitted = fm.Perceptron(average=False, max_iter=1000).fit(X, y)
    assert fitted.separated_
    assert fitted.mistakes_.index(0) + 1 == fitted.n_iter_ < 100
    assert fitted.score(X, y) == 1
