"""Soft labels against rows that are repeated for each class, and the moments of a classifier."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 6))


def repeated(X, P, weights=1, **parameters):
    rows, labels = np.indices(P.shape).reshape(2, -1)
    return fm.LogisticRegression(**parameters).fit(X[rows], labels, (P.T * weights).T.ravel())


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"C": np.inf}, {"l1_ratio": 1}, {"alpha": 0.1, "class_weight": "balanced"}],
    ids=str,
)
def test_a_share_is_a_weighted_row(n_classes, parameters):
    P = np.random.default_rng(1).poisson(2, (120, n_classes)) / 3
    weights = np.arange(120) % 3
    model = fm.LogisticRegression(**parameters).fit_soft(X, P, weights)
    expected = repeated(X, P, weights, **parameters)
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-10)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_rows_listed_twice_may_be_as_many_as_those_dropped():
    P = np.tile([[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 1, 2]], (30, 1))
    assert_allclose(fm.LogisticRegression().fit_soft(X, P).coef_, repeated(X, P).coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("solver", "l1_ratio"), [("dual", 0), ("dual", 1), ("newton-cg", 0), ("auto", 0.5)]
)
def test_every_solver_certifies_wide_data(solver, l1_ratio):
    rng = np.random.default_rng(2)
    wide = sp.random_array((300, 900), density=0.02, rng=rng, format="csr")
    P = rng.dirichlet(np.full(4, 0.3), 300)
    model = fm.LogisticRegression(5, solver=solver, l1_ratio=l1_ratio).fit_soft(wide, P)
    optimum = repeated(wide, P, C=5, l1_ratio=l1_ratio, tol=1e-8).objective_
    assert -1e-8 < model.objective_ / optimum - 1 <= model.gap_ <= 1e-4


def test_a_student_recovers_its_teacher_and_the_names_of_its_classes():
    teacher = fm.LogisticRegression().fit(X, np.array(list("abcd"))[np.arange(120) % 4])
    P = pd.DataFrame(teacher.predict_proba(X), columns=teacher.classes_).assign(never=0)
    student = fm.LogisticRegression(C=np.inf).fit_soft(X, P.iloc[:, ::-1])
    assert student.classes_.tolist() == list("abcd")
    assert_allclose(student.coef_, teacher.coef_, atol=1e-7)


def test_a_class_that_a_column_rules_out_is_separation():
    P = np.random.default_rng(3).dirichlet(np.ones(4), 120)
    P[:9, 0] = 0
    with pytest.warns(ConvergenceWarning, match="separation"):
        fm.LogisticRegression(C=np.inf).fit_soft(np.c_[X, np.arange(120) < 9], P)


@pytest.mark.parametrize(
    ("P", "classes", "message"),
    [
        (np.ones(120), None, "a column a class"),
        (-np.eye(120, 3, -4), None, "P has -1.0 in row 4"),
        (np.ones((120, 3)), "ab", "3 columns, but there are 2 classes"),
        (np.ones((120, 3)), "aba", "a class of its own"),
        (np.ones((120, 1)), None, "at least 2 classes"),
    ],
)
def test_bad_shares_are_named(P, classes, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit_soft(X, P, classes=classes)


@pytest.mark.parametrize("C", [np.inf, 0.5])
@pytest.mark.parametrize("kind", ["two", "four", "labels", "soft"])
def test_moments_differ_by_the_slope_of_the_penalty(kind, C):
    rng, weights = np.random.default_rng(4), 1 + np.arange(120) % 3
    y = {
        "two": rng.choice(["no", "yes"], 120),
        "four": rng.integers(4, size=120) * 10,
        "labels": rng.integers(2, size=(120, 3)),
        "soft": rng.poisson(2, (120, 4)),
    }[kind]
    model = fm.LogisticRegression(C)
    observed, expected = (model.fit_soft if kind == "soft" else model.fit)(X, y, weights).moments(
        X, y, weights
    )
    shares = y if y.ndim == 2 else y[:, None] == model.classes_[kind == "two" :]
    assert_allclose(observed, shares.T * weights @ X)
    assert_allclose(observed - expected, model.coef_ / C, atol=1e-4)
