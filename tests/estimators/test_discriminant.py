import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fastmaxent as fm
from tests import data


@pytest.mark.parametrize("n_classes", [2, 4, 12])
def test_scikit_learns_probabilities_and_projection(n_classes):
    X, y = data.table(400, n_classes=n_classes)
    ours, peer = fm.LinearDiscriminant().fit(X, y), LinearDiscriminantAnalysis("eigen").fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-10)
    projected, expected = ours.transform(X), peer.transform(X) - peer.transform(X).mean(axis=0)
    assert_allclose(projected * np.sign(projected[0] * expected[0]), expected, atol=1e-8)
    assert_allclose(ours.explained_variance_ratio_, peer.explained_variance_ratio_)


def test_shrinkage_is_scikit_learns_when_variances_within_classes_are_equal():
    X, y = data.table(100, n_classes=3)
    X /= (X - np.array([X[y == k].mean(axis=0) for k in range(3)])[y]).std(axis=0)
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage=0.4).fit(X, y)
    assert_allclose(fm.LinearDiscriminant(0.4).fit(X, y).predict_proba(X), peer.predict_proba(X))


def test_automatic_shrinkage_helps_with_few_rows_and_fades_with_many():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.standard_normal((3000, 50)) + 0.3 * rng.standard_normal((3000, 1))
    X[:, :5] += y[:, None]
    plain, shrunk = (fm.LinearDiscriminant(s).fit(X[:60], y[:60]) for s in (0, "auto"))
    assert shrunk.score(X, y) > plain.score(X, y) + 0.05
    assert fm.LinearDiscriminant("auto").fit(X, y).shrinkage_ < 0.1 < shrunk.shrinkage_


def test_units_and_origins_do_not_matter():
    X, y = data.table(200, n_classes=3)
    raw = X * 10.0 ** np.arange(8) + [0, 0, 1.7e9, 0, 0, 0, 0, 0]
    plain, moved = (fm.LinearDiscriminant(0.2).fit(A, y).predict_proba(A) for A in (X, raw))
    assert_allclose(moved, plain, atol=1e-7)


def test_a_column_that_only_varies_between_classes_decides():
    X, y = data.table(200, n_classes=3)
    X[:, 0] = y
    assert fm.LinearDiscriminant().fit(X, y).score(X, y) == 1


def test_a_million_columns_are_refused_with_the_size_and_a_cure():
    X = sp.csr_array((np.ones(10**6), np.arange(10**6), [0, 500_000, 10**6]))
    with pytest.raises(MemoryError, match=r"1,000,000 columns.* GiB.*Use LogisticRegression"):
        fm.LinearDiscriminant().fit(X, [0, 1])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_saved_model_projects_the_same_whatever_its_prior(n_classes, tmp_path):
    X, y = data.table(n_classes=n_classes)
    fitted = fm.LinearDiscriminant().fit(X, y)
    fitted.model_.with_prior(np.arange(1, n_classes + 1)).save(tmp_path / "model.fmx")
    assert_allclose(fm.load(tmp_path / "model.fmx").transform(X), fitted.transform(X), atol=1e-12)
