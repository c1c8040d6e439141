import fcntl
import gzip
import os
import signal
import sys
import threading
from contextlib import ExitStack

import numpy as np
import pytest
import scipy.sparse as sp

import fastmaxent as fm
from fastmaxent.features.text import TextMap, TextRecipe
from fastmaxent.io.pipes import PIPE_SIZE, widened
from fastmaxent.online.files import learn_files
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from fastmaxent.online.stream import learn_stream

THREADS = pytest.mark.parametrize("n_threads", [1, 2])


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    yield
    assert not [thread for thread in threading.enumerate() if "fastmaxent" in thread.name]


def new_learner(texts=False):
    return Learner(OnlineParameters(), TextMap(TextRecipe(hash_bits=10)) if texts else None)


def rows(n_rows=6000, n_classes=3):
    random = np.random.default_rng(0)
    X = sp.random(n_rows, 50, 0.3, "csr", random_state=0)
    return X, (X @ random.normal(size=(50, n_classes))).argmax(axis=1)


def at_once(X, y, epochs=1, texts=False):
    learner = new_learner(texts)
    for epoch in range(epochs):
        if epoch:
            learner.repeat()
        learner.learn(learner.prepare(X, y))
    return learner


def assert_same(ours, theirs, X):
    assert (ours.n_rows, ours.progressive_loss) == (theirs.n_rows, theirs.progressive_loss)
    assert np.array_equal(ours.model().predict_proba(X), theirs.model().predict_proba(X))


def cut(X, y, size=100):
    return [(X[at : at + size], y[at : at + size]) for at in range(0, len(y), size)]


@THREADS
@pytest.mark.parametrize("epochs", [1, 3])
def test_batches_and_files_give_the_bits_of_one_batch(tmp_path, n_threads, epochs):
    X, y = rows()
    expected, learner = at_once(X, y, epochs), new_learner()
    learn_stream(learner, cut(X, y), epochs, n_threads)
    assert_same(learner, expected, X)
    paths = [str(tmp_path / "a.svm"), str(tmp_path / "b")]
    fm.write_svmlight(paths[0], X[:4000], y[:4000])
    fm.write_svmlight(paths[1], X[4000:], y[4000:])
    assert_same(learn_files(new_learner, paths, epochs, n_threads), expected, X)


def test_a_fasttext_file_is_known_by_its_first_line(tmp_path):
    texts, labels = ["good film", "bad film", "so so"] * 50, ["up", "down", "flat"] * 50
    lines = map("__label__{} {}\n\n".format, labels, texts)
    (path := tmp_path / "reviews").write_bytes(gzip.compress("".join(lines).encode()))
    learner = learn_files(new_learner, [str(path)], 1, 2)
    assert_same(learner, at_once(texts, labels, texts=True), texts)


def test_a_generator_may_refill_its_arrays():
    X, y = rows(n_classes=40)
    X = X.toarray()

    def refilled():
        buffer, weights = np.empty((500, 50)), np.empty(500)
        for part, labels in cut(X, y, 500):
            buffer[:], weights[:] = part, 1
            yield buffer, labels, weights
            buffer[:] = weights[:] = 0

    learn_stream(learner := new_learner(), refilled(), 1, 2)
    assert_same(learner, at_once(X, y), X)


@THREADS
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ((np.full((1, 50), np.nan), [0]), "Batch 20: .*row 0"),
        ((np.ones((1, 50)), ["a"]), "cannot be a class"),
        ("text", "item 20 is str"),
    ],
)
def test_the_rows_before_a_bad_batch_are_learnt_and_no_others(n_threads, bad, message):
    X, y = rows()
    batches, learner = cut(X, y), new_learner()
    with pytest.raises((ValueError, TypeError), match=message):
        learn_stream(learner, iter([*batches[:20], bad, *batches[20:]]), 1, n_threads)
    assert_same(learner, at_once(X[:2000], y[:2000]), X)


def test_reading_stays_a_bounded_way_ahead():
    X, y = rows(n_classes=40)
    learner, leads = new_learner(), []

    def watched():
        for number in range(60):
            leads.append(number - learner.n_rows // len(y))
            yield X, y

    learn_stream(learner, watched(), 1, 2)
    assert max(leads) <= 11


def test_ctrl_c_ends_a_wait_for_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "rows.svm")
    ended, previous = threading.Event(), signal.signal(signal.SIGINT, signal.default_int_handler)

    def feed():
        with open(path, "wb") as pipe:
            pipe.write(b"0 1:1\n1 2:1\n" * 200_000)
            pipe.flush()
            while not ended.wait(0.3):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    (feeder := threading.Thread(target=feed)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            learn_files(new_learner, [str(path)], 1, 2)
    finally:
        ended.set()
        feeder.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux resizes a pipe")
def test_a_pipe_is_made_large():
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        with open(writing, "wb") as source:
            source.write(b"0 1:1\n1 2:1\n")
            source.flush()
            with ExitStack() as stack:
                widened(f"/dev/fd/{reading}", stack)
        assert fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) == PIPE_SIZE
        assert pipe.read() == b"0 1:1\n1 2:1\n"


def test_epochs_need_data_that_comes_again(tmp_path):
    batches = iter(cut(*rows(200)))

    class Once:
        def __iter__(self):
            return batches

    with pytest.raises(ValueError, match="these are an iterator"):
        learn_stream(new_learner(), batches, 2, 2)
    with pytest.raises(ValueError, match="Epoch 2 found no batches"):
        learn_stream(new_learner(), Once(), 2, 2)
    os.mkfifo(path := tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe: 2 epochs need a regular file"):
        learn_files(new_learner, [str(path)], 2, 2)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("1 1:1\n\n0.5 1:1\n", "b:3: the label '0.5' is no class"),
        ("1 1:1\n\n0 1:1e200\n", "b:3: "),
        ("__label__a text\n", "b: this is fasttext data"),
    ],
)
def test_an_error_names_its_file_and_line(tmp_path, second, message):
    (tmp_path / "a").write_text("0 1:1\n1 2:1\n")
    (tmp_path / "b").write_text(second)
    with pytest.raises(ValueError, match=message):
        learn_files(new_learner, [str(tmp_path / "a"), str(tmp_path / "b")], 1, 2)


def test_a_generator_of_texts_may_refill_its_weights(monkeypatch):
    texts, labels, weights = ["good", "bad"], [1, 0], np.ones(2)
    refilled, learn = threading.Event(), Learner.learn
    expected = at_once(texts, labels, texts=True)

    def batches():
        yield texts, labels, weights
        weights[:] = 5, 1
        refilled.set()

    monkeypatch.setattr(Learner, "learn", lambda *given: (refilled.wait(10), learn(*given)))
    learn_stream(learner := new_learner(True), batches(), 1, 2)
    assert_same(learner, expected, texts)
