import numpy as np
import pytest

from benchmarks import analysis
from tests.data import table


@pytest.mark.parametrize("n_classes", [2, 3])
def test_both_sides_find_the_same_errors(n_classes, tmp_path, capsys):
    X, y = table(300, 4, n_classes)
    np.savez(tmp_path / "data.npz", X=np.column_stack([X, X[:, 0], y == 1]), y=y)
    analysis.main([str(tmp_path / "data.npz"), "--repeats", "1"])
    out = capsys.readouterr().out
    assert "evaluate: fastmaxent" in out
    assert "fit and table, 4 columns" in out
    assert float(out.split()[-1]) < 1e-6
