import bz2
import gzip
import io
import lzma
import os
import random
import re
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fastmaxent as fm
from benchmarks.measure import CAN_MEASURE_MEMORY, with_peak_memory
from fastmaxent.core import threads
from fastmaxent.io import svmlight, svmlight_parser
from fastmaxent.io.files import InputError
from fastmaxent.io.svmlight import Settings, read_batches

PLAIN = b"1 1:0.5 3:-2\n-1\n1 0:100\n"
DENSE = [[0, 0.5, 0, -2], [0, 0, 0, 0], [100, 0, 0, 0]]


def read(text, **options):
    return fm.read_svmlight(io.BytesIO(text), **options)


def contents(X):
    return X.shape, X.indptr.tolist(), X.indices.tolist(), X.data.tobytes()


@pytest.fixture
def small_blocks(monkeypatch):
    """Short files then have many blocks, and several threads on each."""
    monkeypatch.setattr(svmlight_parser, "BLOCK_SIZE", 300)
    monkeypatch.setattr(threads, "THREAD_START", 20)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + PLAIN,
        PLAIN.rstrip(),
        b"\n \n" + PLAIN.replace(b"\n", b"\n\r\n"),
        b"# a:b, c\n1 1:0.5 3:-2 # 4:1 \xff\n-1#\n  # 1 1:1\n1 0:100#5:1",
        b" 1\t1:0.5  \t 3:-2 \n-1\t\n\t1   0:100\t\r\n",
        b"+1 1:.5 3:-2.\n-1.0\n1e0 000:+100\n",
        b"1 qid:9223372036854775807 1:5e-1 3:-0.2E+1\n-1 qid:-4\n1 0:1e2\n",
        b"1 3:-2 1:0.5\n-1\n1 0:100\n",
        b"1 3:-3 1:0.5 3:1\n-1\n1 0:60 0:40\n",
        *(compress(PLAIN) for compress in (gzip.compress, bz2.compress, lzma.compress)),
    ],
    ids=range(14),
)
def test_forms_that_read_alike(text):
    X, y = read(text)
    assert contents(X) == contents(sp.csr_matrix(DENSE))
    assert (y.tolist(), y.dtype, X.indices.dtype) == ([1, -1, 1], np.int64, np.int32)


@pytest.mark.parametrize(
    "token",
    [
        *["nan", "3:nan", "3:inf", "3:", "3:1:2", "3:0,5", "3:1e", "3:.", "3:-", "3:--1", "3:0x1"],
        *["3:1_0", "3", ":1", "-3:1", "3.0:1", "2147483646:1", f"{2**32 + 1}:1", f"{2**64 + 1}:1"],
        *["qid:1.5", "qid:", f"qid:{2**63}", "3:1\0", "3:\u0661"],
    ],
)
@pytest.mark.parametrize("end", [" 7:1\n", ""])
def test_a_bad_token_is_named_with_its_file_and_line(token, end, tmp_path):
    (path := tmp_path / "bad.svm").write_text(f"# note\n1 1:1\n\n1 {token}{end}", "utf-8")
    with pytest.raises(InputError, match=rf"bad\.svm:4: .*{re.escape(repr(token))}"):
        fm.read_svmlight(path)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"nan 1:1", {}, "1: the label 'nan' is not a number"),
        (b"1,2 1:1", {}, "1: '1,2' is several labels"),
        (b"1,,2 1:1", {"multilabel": True}, "the label '1,,2' is not"),
        (b"1 1:1\n2:1 3:1", {}, "2: the row has no label: it starts with '2:1'"),
        (b"1 qid:1\n1 1:1", {"qid": True}, "2: the row has no qid"),
        (b"1 0:1", {"zero_based": False}, "'0:1' is not from 1 to"),
        (b"1 4:1 5:1", {"n_features": 5}, "'5:1' is not from 0 to 4"),
        (b"1 1:1\r2 1:1\r", {}, r"carriage return in '\\r2'"),
        (b"# note\r2 1:1\r", {}, "carriage return"),
        (b"1\n1 2:1e308 2:1e308", {}, "2: the values of index 2 add up"),
        (b"%d" % 2**63, {}, "must be a 64-bit integer"),
        (b"0.5\n1\n%d" % (2**53 + 1), {}, f"3: the label {2**53 + 1} cannot join 0.5 of line 1"),
        (b"1 1:\x1b" + b"x" * 999, {}, r"'1:\\x1bx{37}'\.\.\. is"),
    ],
    ids=range(13),
)
def test_other_faults(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "options",
    [{"chunk_rows": 0}, {"n_features": -1}, {"zero_based": "auto"}, {"dtype": int}, {"like": "m"}],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        read(PLAIN, **{"chunk_rows": 1} | options)


def test_labels_and_qids_are_exact():
    labels = [2**53, 2**53 + 1, 2**63 - 1, -(2**63), 3]
    _, y, qids = read(b"".join(b"%d.000 qid:%d\n" % (label, label) for label in labels), qid=True)
    assert y.tolist() == qids.tolist() == labels


def test_one_fraction_makes_every_label_a_float(small_blocks):
    assert read(b"1\n" * 999 + b"0.25\n2\n")[1].tolist() == [1] * 999 + [0.25, 2]


def test_an_empty_file_has_no_rows():
    assert read(b"# nothing\n", n_features=3)[0].shape == (0, 3)
    assert read(b"", multilabel=True)[1] == list(read(b"", chunk_rows=5)) == []


def test_like_counts_the_columns_of_a_feature_map():
    fitted = fm.LogisticRegression().fit(["aa bb", "cc"], [0, 1])
    assert read(b"1 1:2", like=fitted)[0].shape == (1, 3)


def test_like_lines_a_file_up_with_a_model():
    fitted = fm.LogisticRegression().fit(*read(PLAIN))
    for like in fitted, fitted.model_:
        assert read(b"1 1:2", like=like)[0].toarray().tolist() == [[0, 2, 0, 0]]
        X, _ = read(b"1 9:1 4:5 5:1\n1 1:2", like=like, zero_based=False)
        assert X.toarray().tolist() == [[0, 0, 0, 5], [2, 0, 0, 0]]
        with pytest.raises(InputError, match="index"):
            read(b"1 99999999999:1", like=like)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_agrees_with_scikit_learn(multilabel, dtype, small_blocks):
    rng, file = np.random.default_rng(0), io.BytesIO()
    X = sp.random(300, 5000, 0.002, "csr", random_state=0)
    y = rng.integers(0, 2, (300, 4)) if multilabel else rng.normal(size=300)
    dump_svmlight_file(X, y, file, query_id=rng.integers(2**62, size=300), multilabel=multilabel)
    options = {"multilabel": multilabel, "dtype": dtype, "zero_based": True}
    X, y, qids = read(file.getvalue(), qid=True, n_jobs=3, **options)
    file.seek(0)
    expected = load_svmlight_file(file, query_id=True, **options)
    assert (contents(X), list(y), list(qids)) == (contents(expected[0]), *map(list, expected[1:]))


@pytest.mark.parametrize("n_threads", [1, 4])
@pytest.mark.parametrize("chunk_rows", [None, 1, 7, 200])
def test_batches_agree_with_scipy_and_know_their_lines(n_threads, chunk_rows, small_blocks):
    rng, text, lines, entries = random.Random(0), [], [], []
    for row in range(200):
        text += rng.choices(["", "# 1:1"], k=rng.randrange(3))
        pairs = [(rng.randrange(90), rng.randrange(1, 99)) for _ in range(rng.choice([0, 3, 250]))]
        text.append(" ".join([str(row), *(f"{column}:{value}" for column, value in pairs)]))
        lines.append(len(text))
        entries += [(row, *pair) for pair in pairs]
    rows, columns, values = np.transpose(entries)
    expected = sp.csr_matrix((values.astype(float), (rows, columns)), (200, 90))
    file = io.BytesIO("\n".join(text).encode())
    batches = list(read_batches(file, Settings(90), chunk_rows=chunk_rows, n_threads=n_threads))
    assert {len(batch.labels) for batch in batches[:-1]} <= {chunk_rows}
    assert contents(sp.vstack([batch.rows.to_scipy() for batch in batches])) == contents(expected)
    assert np.concatenate([batch.labels for batch in batches]).tolist() == list(range(200))
    assert np.concatenate([batch.lines for batch in batches]).tolist() == lines


def test_the_first_fault_is_reported_whichever_thread_finds_it(small_blocks):
    for line in range(1, 400, 37):
        with pytest.raises(InputError, match=f":{line}: "):
            read(b"1 1:1\n" * (line - 1) + b"1 x\n" * 300, n_jobs=4)


def test_damaged_text_is_refused_or_read_as_plain_python_reads_it():
    rng, n_read = random.Random(1), 0
    for _ in range(3000):
        text = bytearray(b"1 2:0.12345678901234567 30:-1e-3\n-1 4:55 #c\n")
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(b"0123456789 \t\n:.,-+e#q\0\xff")
        try:
            X, y = read(text)
        except InputError:
            continue
        rows = [row for line in text.split(b"\n") if (row := line.partition(b"#")[0].split())]
        assert y.astype(float).tolist() == [float(row[0]) for row in rows]
        expected = {}
        for row, tokens in enumerate(rows):
            for index, value in (token.split(b":") for token in tokens[1:]):
                expected[row, int(index)] = expected.get((row, int(index)), 0) + float(value)
        X = X.tocoo()
        assert dict(zip(zip(X.row, X.col, strict=True), X.data, strict=True)) == expected
        n_read += 1
    assert n_read > 300


def test_rows_without_labels():
    text = b"1:2\n5 0:1\n qid:3 1:1\n"
    (batch,) = read_batches(io.BytesIO(text), Settings(labelled=False))
    assert (batch.rows.to_scipy().toarray().tolist(), batch.labels) == (
        [[0, 2], [1, 0], [0, 1]],
        None,
    )
    assert read(text, multilabel=True)[1] == [(), (5,), ()]


def test_chunks_come_from_a_pipe_that_is_still_open():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        chunks = fm.read_svmlight(source, chunk_rows=2)
        sink.write(PLAIN)
        assert next(chunks)[0].toarray().tolist() == DENSE[:2]
        sink.close()
        assert [X.toarray().tolist() for X, _ in chunks] == [DENSE[2:]]


def test_indptr_widens_when_it_must(small_blocks, monkeypatch):
    monkeypatch.setattr(svmlight, "LARGEST_INT32", 500)
    (batch,) = read_batches(io.BytesIO(b"1 1:1\n" * 999), Settings())
    assert (batch.rows.indptr.dtype, batch.rows.indptr.tolist()) == (np.int64, list(range(1000)))


def test_batches_need_no_scipy():
    code = """if True:
        import sys
        from fastmaxent.io.svmlight import Settings, read_batches
        print(next(read_batches("-", Settings())).rows.shape, "scipy" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], input=PLAIN) == b"(3, 4) False\n"


@pytest.mark.skipif(not CAN_MEASURE_MEMORY, reason="needs Linux")
def test_memory_follows_the_result():
    peak, (X, _) = with_peak_memory(lambda: read(b"1 2000000000:1\n"))
    assert (X.shape, peak < 5e6) == ((1, 2_000_000_001), True)

    row = b"1" + b"".join(b" %d:0.25" % column for column in range(100)) + b"\n"
    stored = gzip.compress(row * 1000) * 100
    peak, (X, _) = with_peak_memory(lambda: read(stored, n_jobs=2))
    assert peak < 1.5 * 12 * X.nnz
    chunks = read(stored, n_jobs=2, chunk_rows=1000)
    peak, n_entries = with_peak_memory(lambda: sum(X.nnz for X, _ in chunks))
    assert peak < 0.3 * 12 * n_entries
    assert n_entries == X.nnz == 10_000_000
