"""Problems on which other implementations go wrong under their defaults.

Each runs twice: as the small problem that it is, and by the route that a large one would take.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_predict

import fastmaxent as fm
from tests import data
from tests.reference import Objective

each_penalty = pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
each_link = pytest.mark.parametrize("n_classes", [2, 3])


@pytest.fixture(params=["small", "wide"])
def lay_out(request):
    """Wide: beside enough faint columns to rule out a Hessian. The optimum moves by under 1e-7."""
    if request.param == "small":
        return np.asarray

    def widen(X):
        rows, columns = np.arange(9000) % len(X), np.arange(9000)
        faint = sp.csr_array((np.full(9000, 1e-6), (rows, columns)), shape=(len(X), 9000))
        return sp.hstack([sp.csr_array(X), faint], format="csr")

    return widen


@each_link
@each_penalty
def test_raw_scales_and_a_timestamp(lay_out, l1_ratio, n_classes):
    X, y = data.table(400, 5, n_classes, density=1)
    raw = np.c_[X[:, 0] > 0, X[:, 1] * 30, X[:, 2] * 1e3, abs(X[:, 3]) * 1e6, X[:, 4] * 1e5]
    optimum = Objective(raw, y).optimum() if l1_ratio == 0 else None
    centred = fm.LogisticRegression(l1_ratio=l1_ratio).fit(raw, y)
    raw[:, 4] += 1.7e9  # the intercept absorbs it, so the optimum is the same
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio).fit(lay_out(raw), y)
    value = Objective(lay_out(raw), y, l1_ratio=l1_ratio).of(fitted)
    assert value == pytest.approx(optimum or centred.objective_, rel=1e-4)
    assert value == pytest.approx(fitted.objective_, rel=1e-9)


@pytest.mark.parametrize("n_classes", [4, 7])
def test_a_negligible_l1_penalty_on_raw_scales_is_certified(n_classes):
    X, y = data.table(500, 13, n_classes)
    fitted = fm.LogisticRegression(C=1000, l1_ratio=1).fit(X * np.logspace(3, 6, 13), y)
    assert fitted.objective_ == pytest.approx(1000 * Objective(X, y, C=np.inf).optimum(), rel=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_weak_l1_penalty_on_more_columns_than_rows(n_classes):
    X, y = data.table(60, 100, n_classes, density=1)
    X = (X + 3 * X[:, :1]) * np.logspace(-2, 4, 100)
    fitted = fm.LogisticRegression(C=100, l1_ratio=1).fit(X, y)
    assert fitted.gap_ <= 1e-4
    assert np.count_nonzero(fitted.coef_) <= 60 * (n_classes - 1)


@each_penalty
def test_a_tiny_c_leaves_the_base_rate(lay_out, l1_ratio):
    X, y = data.table(200)[0], np.arange(200) % 10 == 0
    fitted = fm.LogisticRegression(C=1e-7, l1_ratio=l1_ratio).fit(lay_out(X), y)
    assert fitted.intercept_ == pytest.approx(np.log(1 / 9), abs=1e-4)


def test_a_tiny_c_still_ranks(lay_out):
    X, y = data.table(200)
    fitted = fm.LogisticRegression(C=1e-9).fit(lay_out(X), y)
    assert_allclose(fitted.coef_[0, :8], 1e-9 * X.T @ (y - y.mean()), atol=1e-9)


@each_penalty
def test_one_positive_in_ten_thousand(lay_out, l1_ratio):
    X, y = lay_out(data.table(10_000)[0]), np.arange(10_000) == 17
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(1e-4, rel=1e-5)


@each_link
@each_penalty
def test_integer_weights_repeat_or_drop_rows(lay_out, l1_ratio, n_classes):
    X, y = data.table(n_classes=n_classes)
    X, counts = lay_out(X), np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), counts)
    estimator = fm.LogisticRegression(l1_ratio=l1_ratio, tol=1e-10)
    repeated = estimator.fit(X[rows], y[rows]).predict_proba(X)
    assert_allclose(estimator.fit(X, y, counts).predict_proba(X), repeated, atol=1e-4)


@each_penalty
def test_the_order_of_rows_does_not_matter(l1_ratio):
    X, y = data.text(n_classes=3)
    order = np.argsort(-y, kind="stable")
    estimator = fm.LogisticRegression(C=10, l1_ratio=l1_ratio)
    objective = estimator.fit(X, y).objective_
    assert estimator.fit(X[order], y[order]).objective_ == pytest.approx(objective, rel=1e-4)
    assert estimator.classes_.tolist() == [0, 1, 2]


@each_link
@pytest.mark.parametrize("solver", ["auto", "cd", "newton-cg"])
@pytest.mark.parametrize("whole", [True, False])
def test_separation_is_named(n_classes, solver, whole):
    X, y = data.table(n_classes=n_classes)
    telling = np.eye(n_classes)[y] if whole else (y == 1) & (np.arange(len(y)) < 30)
    with pytest.warns(ConvergenceWarning, match="separation.*finite C"):
        fitted = fm.LogisticRegression(C=np.inf, solver=solver).fit(np.c_[X, telling], y)
    assert np.isfinite(fitted.coef_).all()
    assert fitted.n_iter_ < 100


@pytest.mark.parametrize("whole", [True, False])
def test_separation_is_named_in_large_problems_too(whole):
    X, y = data.text(3000, 20_000) if whole else data.table(30_000)
    if not whole:
        X[:, 0] = (y == 1) & (np.arange(len(y)) < 10)
    with pytest.warns(ConvergenceWarning, match="separation"):
        fm.LogisticRegression(C=np.inf).fit(X, y)


@each_link
@pytest.mark.parametrize("signed", [True, False])
def test_separation_by_a_combination_or_a_signed_column(n_classes, signed):
    X, y = data.table(2000, 4, n_classes, density=1)
    telling = 1.0 * (y == 1) * (np.arange(len(y)) < 40)
    if signed:
        telling -= (y == 0) * (np.arange(len(y)) < 40)
    with pytest.warns(ConvergenceWarning, match="separation"):
        fm.LogisticRegression(C=np.inf).fit(np.c_[X, telling + (0 if signed else X[:, 0])], y)


def test_separation_of_a_rare_column_among_many_classes():
    X, y = data.table(3000, 30, 12)
    X[:, 0] = 0
    X[np.flatnonzero(y == 1)[:2], 0] = 1
    with pytest.warns(ConvergenceWarning, match="separation"):
        fm.LogisticRegression(C=np.inf, solver="newton-cg").fit(X, y)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"C": np.inf}])
@pytest.mark.parametrize("sentinel", [1e6, 1e12, 1e15, 2.0**63, 1e29])
@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_a_few_huge_values_do_not_hide_their_column(n_rows, sentinel, options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 3))
    y = 3 * X[:, 0] > rng.logistic(size=n_rows)
    X[rows := np.flatnonzero(y)[:5], 0] = sentinel
    rest = fm.LogisticRegression(**options).fit(np.delete(X, rows, 0), np.delete(y, rows))
    fitted = fm.LogisticRegression(**options).fit(X, y)  # those rows cost nothing at the optimum
    assert fitted.objective_ == pytest.approx(rest.objective_, rel=1e-4)


@each_link
@each_penalty
def test_degenerate_columns_and_rows(lay_out, l1_ratio, n_classes):
    X, y = data.table(n_classes=n_classes)
    X[:10] = 0
    X = np.c_[np.zeros(len(y)), np.full(len(y), 3), X, X[:, :2]]
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio).fit(lay_out(X), y)
    assert fitted.objective_ == pytest.approx(Objective(X, y, l1_ratio=l1_ratio).optimum(), 1e-4)
    assert not fitted.coef_[:, 0].any()


@each_link
def test_degenerate_columns_without_a_penalty(n_classes):
    X, y = data.table(n_classes=n_classes)
    fitted = fm.LogisticRegression(C=np.inf).fit(np.c_[0 * y, 0 * y + 3, X, X[:, :2]], y)
    assert fitted.objective_ == pytest.approx(Objective(X, y, C=np.inf).optimum(), rel=1e-10)
    assert not fitted.coef_[:, 0].any()


@each_link
@each_penalty
@pytest.mark.parametrize("solver", ["auto", "cd"])
@pytest.mark.parametrize("empty", [np.zeros((12, 4)), sp.csr_array((12, 50_000))])
def test_no_feature_and_no_intercept_is_uniform(empty, solver, l1_ratio, n_classes):
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio, fit_intercept=False, solver=solver)
    fitted.fit(empty, np.minimum(np.arange(12), n_classes - 1))
    assert_allclose(fitted.predict_proba(empty), 1 / n_classes)


@each_link
def test_extreme_scores(n_classes):
    X, y = data.table(n_classes=n_classes)
    fitted = fm.LogisticRegression().fit(X, y)
    assert np.abs(fitted.decision_function(1e3 * X)).max() > 1000
    assert np.isfinite(fitted.predict_log_proba(1e3 * X)).all()
    assert_allclose(fitted.predict_proba(1e3 * X).sum(axis=1), 1)


def test_a_class_of_one_row_missing_from_a_fold():
    X, y = data.table(n_classes=3)
    y = np.where(y == 1, 3, y)
    y[50] = 1
    with pytest.warns(RuntimeWarning, match="Number of classes in training fold"):
        held_out = cross_val_predict(
            fm.LogisticRegression(), X, y, cv=KFold(3), method="predict_proba"
        )
    assert held_out[50, 1] == 0
    assert np.mean(held_out.argmax(axis=1) == y) > 0.5


@pytest.mark.parametrize(
    "classes",
    [
        ["ham", "spam"],
        [b"a", b"a\0"],
        [False, True],
        [-7, -1],
        [-1.0, 1.0],
        [2**53 + 1, 2**53 + 2],
        [2**64 - 2, 2**64 - 1],
        [-1, 2**64 - 1],
        [2**70, 2**70 + 1],
    ],
)
def test_labels_come_back_as_they_went_in(classes):
    y = [classes[0]] * 3 + [classes[1]] * 3
    X = np.array([[-1.0]] * 3 + [[1.0]] * 3)
    predicted = fm.LogisticRegression().fit(X, y).predict(X).tolist()
    assert [(label, type(label)) for label in predicted] == [(label, type(label)) for label in y]


@each_link
@each_penalty
@pytest.mark.parametrize("scale", [1e-208, 1e-40, 1e12, 1e29])
def test_extreme_values_reach_the_optimum(lay_out, scale, l1_ratio, n_classes):
    X, y = data.table(n_classes=n_classes)
    limit = X.copy()  # a tiny column cannot repay its penalty, and a huge one has none to speak of
    limit[:, 0] *= 0 if scale < 1 else 1e6
    X[:, 0] *= scale
    expected = fm.LogisticRegression(l1_ratio=l1_ratio).fit(limit, y).objective_
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio).fit(lay_out(X), y)
    assert fitted.objective_ == pytest.approx(expected, rel=1e-4)


def test_values_past_the_limits_are_refused():
    X, y = data.table(density=1)
    with pytest.raises(ValueError, match=r"e\+\d+ in row 0, column 0; the limit is 1e\+30"):
        fm.LogisticRegression().fit(X * 1e100, y)
    with pytest.raises(ValueError, match=r"Column 0 of X .* too small to fit without a penalty"):
        fm.LogisticRegression(C=np.inf).fit(X * 1e-208, y)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_only_the_product_of_c_and_the_weights_matters(scale):
    X, y = data.table()
    scaled = fm.LogisticRegression(C=1 / scale).fit(X, y, np.full(len(y), scale))
    assert_array_equal(scaled.coef_.round(9), fm.LogisticRegression().fit(X, y).coef_.round(9))
