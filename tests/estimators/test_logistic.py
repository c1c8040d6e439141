"""The estimator's parameters, and its place among scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from tests import data, reference


@parametrize_with_checks([fm.LogisticRegression(), fm.LogisticRegression(l1_ratio=0.5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, y = data.table(300, n_classes=3)
    pipeline = make_pipeline(StandardScaler(), fm.LogisticRegression(l1_ratio=1))
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-4, 1]}).fit(X, y)
    assert search.best_params_ == {"logisticregression__C": 1}
    assert search.score(X, y) == np.mean(search.predict(X) == y) > 0.6


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_pickle_and_clone(l1_ratio):
    X, y = data.text(n_classes=3)
    fitted = fm.LogisticRegression(C=5, l1_ratio=l1_ratio).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), fitted.predict_proba(X))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    assert_array_equal(clone(fitted).fit(X, y).coef_, fitted.coef_)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_predictions_follow_from_the_coefficients(n_classes, l1_ratio):
    X, y = data.text(300, 9000, n_classes)
    fitted = fm.LogisticRegression(C=20, l1_ratio=l1_ratio).fit(X, y)
    new = data.text(50, 9000, seed=1)[0]
    scores = new @ fitted.coef_.T + fitted.intercept_
    logs = reference.log_probabilities(scores)
    for rows in (new, new.toarray()):
        assert_allclose(fitted.decision_function(rows), scores.squeeze(), atol=1e-12)
        assert_allclose(fitted.predict_log_proba(rows), logs, atol=1e-12)
        assert_allclose(fitted.predict_proba(rows), np.exp(logs), atol=1e-12)
        assert_array_equal(fitted.predict(rows), logs.argmax(axis=1))


def test_alpha_is_a_strength_per_row():
    X, y = data.table()
    weights = np.linspace(1, 3, len(y))
    by_alpha = fm.LogisticRegression(alpha=0.01).fit(X, y, weights)
    by_c = fm.LogisticRegression(C=1 / (0.01 * weights.sum())).fit(X, y, weights)
    assert_allclose(by_alpha.coef_, by_c.coef_)


def test_class_weights_multiply_sample_weights():
    X, y = data.table(n_classes=3)
    weights = np.linspace(1, 3, len(y))
    fitted = fm.LogisticRegression(class_weight={0: 5, 2: 0.5}).fit(X, y, weights)
    objective = reference.Objective(X, y, weights * np.array([5, 1, 0.5])[y])
    assert objective.of(fitted) == pytest.approx(objective.optimum(), rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"C": 0},
        {"C": np.nan},
        {"C": "1"},
        {"alpha": -1},
        {"alpha": 1, "C": 2},
        {"l1_ratio": 1.5},
        {"solver": "lbfgs"},
        {"tol": -1},
        {"max_iter": 0},
        {"n_jobs": 0},
        {"callback": 1},
        {"class_weight": "even"},
        {"class_weight": {0: -1}},
        {"class_weight": {"0": 2}},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fm.LogisticRegression(**options).fit(*data.table())


@pytest.mark.usefixtures("no_shortcut")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("solver", "l1_ratio"), [("dual", 0), ("cd", 1), ("newton", 0.5), ("newton-cg", 0)]
)
def test_a_warm_start_keeps_what_was_gained(solver, l1_ratio, n_classes):
    X, y = data.text(400, 300, n_classes)
    options = {"C": 10, "solver": solver, "l1_ratio": l1_ratio}
    fitted = fm.LogisticRegression(tol=1e-10, warm_start=True, **options).fit(X, y)
    optimum = fitted.objective_
    fitted.set_params(tol=0.1).fit(X, y)
    assert fitted.objective_ == pytest.approx(optimum, rel=1e-9)

    other = sp.csr_array(X.toarray() * (np.arange(300) % 3 > 0))
    fitted.set_params(tol=1e-8).fit(other, y)
    cold = fm.LogisticRegression(tol=1e-8, **options).fit(other, y)
    assert fitted.objective_ == pytest.approx(cold.objective_, rel=1e-8)
    assert not fitted.coef_[:, ::3].any()


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_warm_start_forgets_the_columns_of_dropped_rows(l1_ratio):
    X, y = data.text(300, n_classes=25)
    fitted = fm.LogisticRegression(C=100, l1_ratio=l1_ratio, warm_start=True).fit(X, y)
    kept = (np.arange(300) % 3 > 0) | (np.arange(300) < 25)
    cold = clone(fitted).fit(X[kept], y[kept])
    assert fitted.fit(X, y, kept).objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert not fitted.coef_[:, X[kept].getnnz(axis=0) == 0].any()


def test_a_warm_start_on_other_classes_is_cold():
    fitted = fm.LogisticRegression(warm_start=True).fit(*data.table())
    X, y = data.table(n_columns=5, n_classes=3)
    assert_array_equal(fitted.fit(X, y).coef_, fm.LogisticRegression().fit(X, y).coef_)


def test_the_callback_sees_the_history_and_can_stop_the_fit():
    X, y = data.table()
    seen = []
    fitted = fm.LogisticRegression(callback=seen.append).fit(X, y)
    assert [step.iteration for step in seen] == list(range(1, fitted.n_iter_ + 1))
    assert seen[:-1] == fitted.history_[:-1]
    assert (fitted.history_[-1].objective, fitted.history_[-1].gap) == (
        fitted.objective_,
        fitted.gap_,
    )
    assert fm.LogisticRegression(callback=lambda step: step.iteration == 2).fit(X, y).n_iter_ == 2


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_watching_measures_every_step_and_leaves_the_fit_alone(l1_ratio):
    X, y = data.text()
    plain = fm.LogisticRegression(C=30, l1_ratio=l1_ratio).fit(X, y)
    watched = clone(plain).set_params(callback=lambda _: None).fit(X, y)
    assert_array_equal(watched.coef_, plain.coef_)
    assert len({step.objective for step in watched.history_}) == plain.n_iter_ > 2
    stopped = clone(plain).set_params(callback=lambda step: step.iteration == 2).fit(X, y)
    assert stopped.objective_ == pytest.approx(watched.history_[1].objective, rel=1e-2)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert_array_equal(clone(plain).set_params(max_iter=2).fit(X, y).coef_, stopped.coef_)


def test_only_true_stops_a_fit():
    assert fm.LogisticRegression(callback=lambda _: 12).fit(*data.table()).gap_ < 1e-4


def test_only_verbose_prints_and_only_to_standard_error(capsys):
    fm.LogisticRegression().fit(*data.table())
    assert capsys.readouterr() == ("", "")
    fm.LogisticRegression(verbose=True).fit(*data.table())
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
    assert "gap" in err


def test_max_iter_warns_with_the_gap_and_the_cure():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 with a gap of .* Raise max_iter"):
        fitted = fm.LogisticRegression(C=100, max_iter=1).fit(*data.table())
    assert fitted.gap_ > 1e-4


def test_a_frames_names_are_kept_and_checked():
    X, y = data.table(n_columns=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    fitted = fm.LogisticRegression().fit(frame, pd.Series(y))
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"'c'.*'b'"):
        fitted.predict(frame[["a", "c", "b"]])
    with pytest.raises(ValueError, match=r"2 features.*3 features"):
        fitted.predict(X[:, :2])
