import pytest

from fastmaxent.core import threads
from fastmaxent.training import plan


@pytest.fixture
def no_shortcut(monkeypatch):
    """Treat a small problem as a large one: stop at `tol`, not at full precision."""
    monkeypatch.setattr(plan, "SMALL_WORK", 0)


@pytest.fixture
def eager_threads(monkeypatch):
    """Split even the smallest job between threads."""
    monkeypatch.setattr(threads, "THREAD_START", 10)
