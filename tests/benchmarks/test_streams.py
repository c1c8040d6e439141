from pathlib import Path

import pytest

from benchmarks import streams


@pytest.fixture
def table(capsys, monkeypatch):
    monkeypatch.chdir(Path(streams.__file__).parents[1])

    def table(line):
        streams.main(line.split())
        return [line.split() for line in capsys.readouterr().out.splitlines()[1:]]

    return table


def test_each_entrant_learns_the_clicks(table):
    losses = [float(row[-1]) for row in table("--rows 5000 --repeats 1")]
    assert 0.1 < min(losses) <= max(losses) < 0.6


def test_the_pipe_is_run_at_two_lengths(table):
    assert [row[0] for row in table("--pipe --rows 5000")] == ["500", "5,000"]
