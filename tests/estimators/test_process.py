"""Living in someone else's process: threads, forks, signals and BLAS."""

import _thread
import multiprocessing
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import fastmaxent as fm
from tests import data

pytestmark = pytest.mark.usefixtures("eager_threads")
HANG = 60  # seconds


def fit(l1_ratio=0, **options):
    X, y = data.text(500, 5000, n_classes=3)
    return fm.LogisticRegression(C=10, l1_ratio=l1_ratio, **{"n_jobs": 2} | options).fit(X, y)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = fit().coef_
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit).get(HANG).coef_, expected)


def test_overlapping_fits_give_the_same_bits_and_leave_global_state_alone():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    ratios = [0, 1, 0.5] * 2
    alone = [fit(ratio).coef_ for ratio in ratios]
    with ThreadPoolExecutor(len(ratios)) as pool:
        for fitted, expected in zip(pool.map(fit, ratios), alone, strict=True):
            assert_array_equal(fitted.coef_, expected)
    fit(random_state=None)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_blas_is_pinned_until_the_last_fit_ends():
    inside, may_end = threading.Event(), threading.Event()

    def wait(_):
        inside.set()
        return may_end.wait(HANG)

    with threadpool_limits(3, "blas"), ThreadPoolExecutor(1) as pool:
        slow = pool.submit(fit, callback=wait)
        assert inside.wait(HANG)
        fit()
        during = blas_threads()
        may_end.set()
        slow.result(HANG)
        assert (during, blas_threads()) == ({1}, {3})


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_one_job_starts_no_thread(monkeypatch, l1_ratio):
    started, start = [], _thread.start_new_thread
    monkeypatch.setattr(_thread, "start_new_thread", lambda *job: started.append(start(*job)))
    fit(l1_ratio, n_jobs=1)
    assert not started
    fit(l1_ratio, n_jobs=2)
    assert started


@pytest.mark.parametrize("delay", [0.003, 0.02, 0.05])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_ctrl_c_leaves_the_earlier_model_and_no_thread(l1_ratio, delay):
    fitted = fit()
    model, n_threads, blas = fitted.model_, _thread._count(), blas_threads()
    X, y = data.text(5000, n_classes=5)
    fitted.set_params(C=1000, l1_ratio=l1_ratio, tol=0, callback=lambda _: time.sleep(1))
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, delay)
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(X, y)
    signal.signal(signal.SIGALRM, earlier)
    deadline = time.monotonic() + HANG
    while _thread._count() > n_threads and time.monotonic() < deadline:
        time.sleep(0.001)  # a thread that has signed off may still be returning
    assert _thread._count() <= n_threads
    assert fitted.model_ is model
    assert blas_threads() == blas
