import numpy as np
import pytest
import scipy.sparse as sp

import fastmaxent as fm
from benchmarks.shapes import SHAPES, generate


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_depends_only_on_its_seed(name):
    (X, y), (same, same_y), (other, _) = (generate(name, 0.002, seed) for seed in (0, 0, 1))
    assert (same != X).sum() == 0
    assert (other != X).sum() > 0
    assert np.array_equal(y, same_y)
    assert np.bincount(y).min() >= 1
    assert X.dtype == (np.float32 if "float32" in name else np.float64)
    if sp.issparse(X):
        X.check_format(full_check=True)
        assert X.has_canonical_format


def test_columns_follow_zipfs_law():
    X, _ = generate("counts", 0.05)
    totals = np.sort(np.ravel(X.sum(axis=0)))[::-1]
    ranks = np.arange(20, 2000)
    assert np.polyfit(np.log(ranks), np.log(totals[ranks]), 1)[0] == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize("name", ["topics", "indicators", "tall"])
def test_labels_can_be_learnt_but_not_perfectly(name):
    X, y = generate(name, 0.2 if name == "topics" else 0.01)
    accuracy = fm.LogisticRegression(C=10).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert np.bincount(y).max() / len(y) + 0.03 < accuracy < 0.98
