from pathlib import Path

import pytest

from benchmarks import command


def test_ours_and_the_pipeline_learn_the_same(capsys, monkeypatch):
    monkeypatch.chdir(Path(command.__file__).parents[1])
    command.main(["--rows", "400", "--repeats", "1"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    accuracy = {row[0]: float(row[-1]) for row in rows}
    assert accuracy["fastmaxent"] == pytest.approx(accuracy["scikit-learn"], abs=0.02)
    assert accuracy["fastmaxent"] > 0.6
