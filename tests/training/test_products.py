import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastmaxent.core.checks import checked_matrix
from fastmaxent.training import products
from tests import data, reference

LAYOUTS = {
    "dense": lambda X: X,
    "dense float32": lambda X: X.astype(np.float32),
    "sparse": sp.csr_array,
    "sparse float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "indicators": lambda X: sp.csr_array(X != 0),
}


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [1, 3, 20, 27, 47])
def test_products_match_numpy(layout, width):
    rng = np.random.default_rng(width)
    X = LAYOUTS[layout](data.table(40, 70)[0] * rng.integers(2, size=(40, 1)))
    rows = np.sort(rng.permutation(40)[:30])
    matrix, A = checked_matrix(X, n_threads=3).matrix.take(rows), reference.dense(X)[rows]
    weights, intercept = rng.standard_normal((70, width)), rng.standard_normal(width)
    costs, amounts = rng.random(30), rng.random((30, width))
    ones = np.c_[A, np.ones(30)]
    for actual, expected in [
        (products.scores(matrix, weights, intercept), A @ weights + intercept),
        (products.gradient(matrix, costs, amounts), A.T @ (costs[:, None] * amounts)),
        (products.squares(matrix, amounts), (A**2).T @ amounts),
        (products.grams(matrix, amounts), np.einsum("ij,il,ik->jlk", ones, ones, amounts)),
    ]:
        assert_allclose(actual, expected, atol=1e-12)


def test_rows_longer_than_a_gather():
    X = sp.csr_array(data.table(5, 2000)[0])
    weights = np.random.default_rng(0).standard_normal((2000, 1))
    assert_allclose(checked_matrix(X, 1).matrix.scores(weights, np.zeros(1)), X @ weights)
