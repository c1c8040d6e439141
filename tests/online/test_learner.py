import pickle
import signal
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import fastmaxent as fm
from fastmaxent.core import kernels
from fastmaxent.online import checkpoint
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from tests.online import oracle
from tests.online.cases import METHODS, PENALTIES, bits, learnt, problem

every_method = pytest.mark.parametrize("method", METHODS)
every_penalty = pytest.mark.parametrize("penalty", PENALTIES)
both_links = pytest.mark.parametrize("n_classes", [2, 5])


@every_method
@every_penalty
@pytest.mark.parametrize(("n_classes", "n_columns"), [(2, 30), (2, 700), (3, 30), (11, 700)])
def test_the_kernels_agree_with_plain_numpy(method, penalty, n_classes, n_columns):
    X, y = problem(n_classes, 100, n_columns, density=0.5)
    costs = np.random.default_rng(0).choice([0.5, 1, 30], len(y), p=[0.45, 0.5, 0.05])
    learner = Learner(OnlineParameters(method, **penalty))
    learner.learn(learner.prepare(X, y, costs), np.arange(1, n_classes + 1))
    weights, loss = oracle.fitted(X.toarray(), y - 1, costs, n_classes, learner.rule)
    model = learner.model()
    assert_allclose(np.vstack([model.intercept, model.coef.T]), weights, rtol=2e-3, atol=2e-5)
    assert learner.progressive_loss == pytest.approx(loss, rel=1e-4)


@every_method
@every_penalty
@pytest.mark.parametrize("n_classes", [2, 3, 35])
def test_no_cut_checkpoint_or_look_changes_the_bits(method, penalty, n_classes, tmp_path):
    X, y = problem(n_classes)
    X = sp.csr_matrix(sp.tril(X, 3))  # columns come one by one
    weights = np.random.default_rng(1).choice([0, 1, 2.5], len(y))
    learner = Learner(OnlineParameters(method, **penalty))
    for start, stop in pairwise([0, 0, *range(1, 25), 30, 100, 101, 250, 400]):
        piece = X[start:stop]
        piece = piece[:, : piece.indices.max(initial=0) + 1]
        learner.learn(learner.prepare(piece, y[start:stop], weights[start:stop]))
        if start in (0, 3, 20, 100):
            checkpoint.save(learner, tmp_path / "state")
            learner, _ = checkpoint.load(tmp_path / "state")
        elif start in (5, 30):
            learner = pickle.loads(pickle.dumps(learner))
        elif start > 22:
            learner.model()
    assert bits(learner) == bits(learnt(X, y, weights, method=method, **penalty))


@every_method
@both_links
def test_the_form_of_the_matrix_and_rows_of_weight_zero_change_nothing(method, n_classes):
    X, y = problem(n_classes, n_columns=600, density=0.6)
    X = X.astype(np.float32)
    expected = bits(learnt(X, y, method=method))
    arrays = X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr
    for same in X.toarray(), X.astype(float), sp.csr_matrix(arrays, shape=X.shape):
        assert bits(learnt(same, y, method=method)) == expected
    noisy = sp.vstack([X[:9] * 1e6, X]), np.append([99] * 9, y), np.arange(409) >= 9
    assert bits(learnt(*noisy, method=method)) == expected


@every_method
def test_a_third_class_keeps_the_odds_of_the_first_two(method):
    X, y = problem(2)
    learner = learnt(X, y, method=method, alpha=1e-3)
    before = learner.model().scores(X)
    learner.learn(learner.prepare(X[:0], y[:0]), np.array([3]))
    assert_allclose(learner.model().scores(X) @ [-1, 1, 0], before, atol=1e-5)


@every_method
@both_links
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_alpha_is_that_of_the_batch_objective(method, n_classes, l1_ratio):
    X, y = problem(n_classes, 1500, 15)
    weights = np.random.default_rng(0).uniform(1, 9, len(y))
    penalty = {"alpha": 0.01, "l1_ratio": l1_ratio}

    def objective(fit):
        size = np.abs(fit.coef_).sum() if l1_ratio else (fit.coef_**2).sum() / 2
        return log_loss(y, fit.predict_proba(X), sample_weight=weights) + 0.01 * size

    online = fm.OnlineLogisticRegression(method, epochs=300, **penalty).fit(X, y, weights)
    batch = fm.LogisticRegression(**penalty).fit(X, y, weights)
    assert objective(online) == pytest.approx(objective(batch), rel=0.03)


@every_method
@both_links
def test_l1_gives_exact_zeros(method, n_classes):
    X, y = problem(n_classes, 2000, 2000, density=0.004)
    zeros = learnt(X, y, method=method, alpha=0.01, l1_ratio=1).model().coef == 0
    assert zeros.mean() > (0.9 if method == "ftrl" else 0.7)  # the others keep the last rows' steps


@every_method
@both_links
def test_the_scale_of_a_column_does_not_matter(method, n_classes):
    X, y = problem(n_classes)
    scaled = X @ sp.diags(2.0 ** np.linspace(-40, 80, 40).round())
    scaled.sort_indices()
    plain, other = (learnt(M, y, method=method).model().predict_proba(M) for M in (X, scaled))
    assert_allclose(other, plain, atol=1e-6)


@every_method
@both_links
def test_heavy_rows_do_not_explode(method, n_classes):
    X, y = problem(n_classes, 4000)
    weights = np.where(np.arange(4000) % 200 == 150, 1000, 1)
    model = learnt(X, y, weights, method=method).model()
    assert log_loss(y, model.predict_proba(X)) < 1.1 * np.log(n_classes)


@every_method
@both_links
@pytest.mark.parametrize("alpha", [None, 1e-30, 1e30])
def test_extreme_values_and_weights_stay_finite(method, n_classes, alpha):
    X, y = problem(n_classes)
    rng = np.random.default_rng(0)
    X.data = np.sign(X.data) * 10 ** rng.choice([-300.0, -38, -20, -19, 0, 29.9], X.nnz)
    weights = 10 ** rng.choice([-320.0, -40, 0, 199], len(y))
    for rate in 1e-9, 1e3:
        settings = {"alpha": alpha, "l1_ratio": 0.5 if alpha else 0, "learning_rate": rate}
        learner = learnt(X, y, weights, method=method, **settings)
        assert np.isfinite(learner.model().predict_log_proba(X)).all()
        assert np.isfinite(learner.progressive_loss)


def test_a_thousand_classes_take_memory_only_for_the_columns_that_occur():
    rows = np.arange(3000)
    X = sp.csr_matrix((np.ones(3000), (rows, rows % 1000 * 4000)), shape=(3000, 4_000_000))
    model = learnt(X, rows % 1000, learning_rate=10).model()
    assert model.weights.size < 1_100_000
    assert np.mean(model.predict(X) == rows % 1000) > 0.9


def test_an_interrupt_leaves_the_model_of_the_rows_so_far(monkeypatch):
    X, y = problem(12)
    learner, kernel, calls = Learner(OnlineParameters()), kernels.online.learn, []

    def interrupted(*arguments):
        calls.append(kernel(*arguments))
        if len(calls) == 9:
            signal.default_int_handler(signal.SIGINT, None)
        return calls[-1]

    monkeypatch.setattr(kernels.online, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        learner.learn(batch := learner.prepare(X, y))
    assert 0 < learner.n_rows < len(y)
    learner.learn(batch.rows(learner.n_rows, len(y)))
    assert bits(learner) == bits(learnt(X, y))


def test_a_wide_model_of_two_classes_holds_only_the_columns_that_occur():
    X, y = problem(2)
    wide = sp.csr_matrix((X.data, X.indices * 500_000, X.indptr), shape=(400, 20_000_000))
    model = learnt(wide, y).model()
    assert model.weights.size == 41
    assert_allclose(model.scores(wide), learnt(X, y).model().scores(X), rtol=1e-12)
