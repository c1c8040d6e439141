import bz2
import gzip
import io
import lzma

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

import fastmaxent as fm
from fastmaxent.io import svmlight_writer

X = np.array([[0, 0.1, -2], [0, 0, 0], [1e300, 0, 0]])
TEXT = b"1 1:0.1 2:-2\n-1\n1 0:1e+300\n"
Y = [1, -1, 1]


def written(*data, **options):
    fm.write_svmlight(file := io.BytesIO(), *data, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "form",
    [np.asarray, np.asfortranarray, np.ndarray.tolist, sp.csr_array, sp.csc_matrix, sp.coo_array],
)
def test_every_form_of_matrix_gives_the_same_text(form):
    assert written(form(X), Y) == TEXT


def test_options():
    text = written(X, [0.5, 1, -1], zero_based=False, qid=[7, 7, -(2**63)])
    assert text == b"0.5 qid:7 2:0.1 3:-2\n1 qid:7\n-1 qid:-9223372036854775808 1:1e+300\n"
    assert written(np.eye(2, dtype=bool), np.array([True, False])) == b"1 0:1\n0 1:1\n"
    assert written(np.empty((0, 2)), []) == b""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_both_readers_get_the_same_bits(dtype, n_jobs, monkeypatch):
    monkeypatch.setattr(svmlight_writer, "NUMBERS_A_THREAD", 15_000)
    rng = np.random.default_rng(0)
    values = rng.integers(0, 256, 60_000 * dtype().itemsize, np.uint8).view(dtype).copy()
    values[~np.isfinite(values)] = -0.0
    columns = np.sort(rng.choice(2**31 - 2, len(values), replace=False))
    bounds = np.r_[0, np.sort(rng.integers(len(values), size=1999)), len(values)]
    y = rng.normal(size=2000)
    text = written(sp.csr_matrix((values, columns, bounds)), y, n_jobs=n_jobs)
    for read in fm.read_svmlight, load_svmlight_file:
        back, labels = read(io.BytesIO(text), zero_based=True)
        assert back.data.tobytes() == values.astype(np.float64).tobytes()
        assert all(map(np.array_equal, (back.indices, back.indptr, labels), (columns, bounds, y)))


def test_unsorted_and_repeated_columns_are_tidied_in_a_copy():
    untidy = sp.csr_matrix(([1.0, 2, 4, 8], [2, 0, 2, 1], [0, 3, 4]))
    assert written(untidy, [0, 1]) == b"0 0:2 2:5\n1 1:8\n"
    assert (untidy.indices.tolist(), untidy.data.tolist()) == ([2, 0, 2, 1], [1, 2, 4, 8])


@pytest.mark.parametrize(
    "y",
    [[2**53 + 1, 2**63 - 1, 1.0], np.array([2.0**60, -(2.0**63), 0]), np.array([1, 2, 0.5], "O")],
)
def test_labels_come_back_exactly(y):
    assert fm.read_svmlight(io.BytesIO(written(X, y)))[1].tolist() == np.array(y, "O").tolist()


def test_several_labels_or_none():
    indicators = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    for y in indicators, sp.csc_matrix(indicators), [(0, 2), set(), [1.0]]:
        assert written(X, y, multilabel=True) == b"0,2 1:0.1 2:-2\n0:0\n1 0:1e+300\n"
    back, y = fm.read_svmlight(io.BytesIO(written(X)), multilabel=True)
    assert (back.toarray().tolist(), y) == (X.tolist(), [(), (), ()])


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_suffix_chooses_compression(suffix, module, tmp_path):
    fm.write_svmlight(path := tmp_path / f"data{suffix}", X, Y)
    assert module.decompress(path.read_bytes()) == TEXT


def test_stdout_and_a_file_that_takes_little_at_a_time(capsysbinary):
    class Slow(io.RawIOBase):
        taken = b""

        def write(self, text):
            self.taken += text[:5]
            return len(text[:5])

    fm.write_svmlight("-", X, Y)
    fm.write_svmlight(file := Slow(), X, Y)
    assert capsysbinary.readouterr().out == file.taken == TEXT


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(file, text):
        file.write(text[:5])
        raise KeyboardInterrupt

    fm.write_svmlight(path := tmp_path / "data", X, Y)
    monkeypatch.setattr(svmlight_writer, "_write_all", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fm.write_svmlight(path, X)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [TEXT]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1], [np.nan], [1]]}, "X has nan in row 1"),
        ({"X": sp.csr_matrix(([1e308, 1e308], [0, 0], [0, 0, 0, 2]))}, "X has inf in row 2"),
        ({"X": sp.csr_matrix(([1.0], [5], [0, 0, 0, 1]), (3, 2))}, "Row 2 of X names column 5"),
        ({"y": [1, 2]}, "X has 3 rows, but y has 2"),
        ({"y": ["a", "b", "c"]}, "y has 'a'"),
        ({"y": np.ma.masked_equal([1.0, -1, 2], -1)}, "y has None"),
        ({"y": [1, np.nan, 2]}, "y has nan"),
        ({"y": np.array([1, 2, 2**63], np.uint64)}, f"y has {2**63}"),
        ({"y": [0.5, 1, 2**53 + 1]}, "both fractions"),
        ({"y": np.eye(3)}, "multilabel=True"),
        ({"y": [(1,), (), (1, 2)]}, "multilabel=True"),
        ({"y": sp.eye(3)}, "multilabel=True"),
        ({"y": 2 * np.eye(3), "multilabel": True}, "must hold 0 and 1"),
        ({"y": np.eye(3).tolist(), "multilabel": True}, "distinct labels"),
        ({"qid": True}, "qid must have one number for each row"),
        ({"qid": [1, 2]}, "qid must be 3 integers"),
        ({"qid": [1, 2, 0.5]}, "qid must be 3 integers"),
        ({"target": X}, "target must be a path"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(change, message):
    file = io.BytesIO()
    with pytest.raises((ValueError, TypeError), match=message):
        fm.write_svmlight(**{"target": file, "X": X, "y": Y} | change)
    assert file.getvalue() == b""
