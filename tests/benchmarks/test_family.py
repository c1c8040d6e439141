import re

import numpy as np
import pytest
from joblib import parallel_config

from benchmarks import family


@pytest.mark.parametrize("case", family.CASES)
def test_both_sides_learn_an_easy_problem(case, tmp_path, capsys):
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    for name in "easy.npz", "easy.test.npz":
        X = np.eye(3)[y] * (3 + rng.random((120, 3))) + (rng.random((120, 3)) < 0.05)
        np.savez(tmp_path / name, X=X, y=np.eye(3, dtype=int)[y] if case == "multilabel" else y)
    with parallel_config("threading"):
        assert family.main([case, str(tmp_path / "easy.npz"), "--repeats", "1"]) == 0
    ours, theirs = map(float, re.findall(r"score (\S+)", capsys.readouterr().out))
    assert min(ours, theirs) > 0.85
