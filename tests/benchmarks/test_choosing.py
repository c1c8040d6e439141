import re
import shutil
import subprocess

import pytest

from benchmarks import choosing
from tests import data


def has_glmnet():
    command = ["Rscript", "-e", "find.package('glmnet')"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize(
    ("peer", "n_classes"), [("sklearn", 3), ("liblinear", 2), ("glmnet", 2), ("cv.glmnet", 3)]
)
def test_the_peer_solves_the_same_problems(peer, n_classes, capsys, monkeypatch):
    if peer == "liblinear":
        pytest.importorskip("liblinear")
    if "glmnet" in peer and not has_glmnet():
        pytest.skip("needs R and glmnet")
    monkeypatch.setattr(choosing, "THREADS", 1)
    choosing.compare(*data.table(150, 5, n_classes), peer, n_folds=3)
    theirs, ours = map(float, re.findall(r"at worst (\S+)", capsys.readouterr().out))
    assert ours < 1e-9
    assert theirs < 1e-2
