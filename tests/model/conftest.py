import pytest


@pytest.fixture
def as_stored(monkeypatch):
    """Score small models as large ones are scored: in their own layout, with no dense copy."""
    monkeypatch.setattr("fastmaxent.model.scoring.SMALL", 0)
    monkeypatch.setattr("fastmaxent.model.scoring.TILED_ROWS", 10**9)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fmx"
