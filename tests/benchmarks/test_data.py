import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

from benchmarks.data import MultiLabelError, UnusableDataError, load

X = sp.csr_matrix([[1.0, 0, 2], [0, 3, 0], [4, 0, 5]])
LABELS = np.array([1, -1, 1])


def assert_loads(path, **options):
    matrix, y = load(str(path), **options)
    assert np.array_equal(sp.csr_matrix(matrix).toarray(), X.toarray())
    assert y.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X.toarray()},
        {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape},
    ],
)
def test_npz(tmp_path, arrays):
    np.savez(tmp_path / "m.npz", y=LABELS, **arrays)
    assert_loads(tmp_path / "m.npz")


def test_svmlight(tmp_path):
    dump_svmlight_file(X, LABELS, str(tmp_path / "m.svm"), zero_based=False)
    assert_loads(tmp_path / "m.svm")


def test_scipys_npz_needs_labels(tmp_path):
    sp.save_npz(tmp_path / "m.npz", X.tocsc())
    with pytest.raises(UnusableDataError, match="no labels"):
        load(str(tmp_path / "m.npz"))
    (tmp_path / "y.txt").write_text("spam\nham\nspam\n")
    assert_loads(tmp_path / "m.npz", labels=tmp_path / "y.txt")


def test_several_labels_a_row_are_recognised(tmp_path):
    (tmp_path / "m.svm").write_text("1,2 1:1\n2 2:1\n")
    with pytest.raises(MultiLabelError):
        load(str(tmp_path / "m.svm"))
