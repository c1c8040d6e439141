import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

import fastmaxent as fm


def raw_table(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8)) * (rng.random((400, 8)) < 0.6)
    y = (X[:, :n_classes] + rng.gumbel(size=(400, n_classes))).argmax(axis=1)
    X *= np.logspace(-4, 5, 8)
    return np.c_[X, 1.7e9 + rng.integers(100, size=400), np.full(400, 0.1), np.zeros(400)], y


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_equals_a_fit_on_scaled_columns(form, l1_ratio, n_classes):
    X, y = raw_table(n_classes)
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    scaler = StandardScaler().fit(X, sample_weight=weights)
    settings = {"C": 0.05, "l1_ratio": l1_ratio, "tol": 1e-10}
    plain = fm.LogisticRegression(**settings).fit(scaler.transform(X), y, weights)
    clf = fm.LogisticRegression(**settings, standardize=True).fit(form(X), y, weights)
    assert clf.objective_ == pytest.approx(plain.objective_, rel=1e-7)
    np.testing.assert_allclose(clf.coef_ * scaler.scale_, plain.coef_, atol=1e-5)
    expected = plain.predict_proba(scaler.transform(X))
    np.testing.assert_allclose(clf.predict_proba(form(X)), expected, atol=1e-5)


def test_wide_indicators_and_a_warm_start():
    rng = np.random.default_rng(2)
    X = sp.hstack([sp.csr_array((300, 10**5)), rng.random((300, 40)) < 0.1, np.ones((300, 1))])
    X, y = sp.csr_array(X), rng.integers(3, size=300)
    scaled = StandardScaler(with_mean=False).fit_transform(X)
    plain = fm.LogisticRegression(0.01, tol=1e-10).fit(scaled, y)
    clf = fm.LogisticRegression(0.01, tol=1e-10, standardize=True, warm_start=True).fit(X, y)
    np.testing.assert_allclose(clf.predict_proba(X), plain.predict_proba(scaled), atol=1e-5)
    clf.set_params(max_iter=1).fit(X, y)
    assert clf.objective_ == pytest.approx(plain.objective_, rel=1e-9)


def test_a_vanishing_column_is_refused():
    X, y = raw_table(2)
    X[:, 1] *= 1e-200
    with pytest.raises(ValueError, match=r"Column 1 .* too small to standardize"):
        fm.LogisticRegression(standardize=True).fit(X, y)
