import io
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from fastmaxent.cli import liblinear_predict, liblinear_train


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ours(monkeypatch, capsys):
    """Runs a line that starts with train or predict, which must succeed unless told otherwise."""

    def run(line, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        name, *words = line.split()
        program = {"train": liblinear_train, "predict": liblinear_predict}[name]
        capsys.readouterr()
        result = Result(program.main(words), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def theirs():
    """The same, with LIBLINEAR's own programs."""
    if not shutil.which("liblinear-train"):
        pytest.skip("needs LIBLINEAR's programs: apt-get install liblinear-tools")

    def run(line):
        done = subprocess.run(f"liblinear-{line}".split(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Result(0, done.stdout, done.stderr)

    return run


@pytest.fixture
def official():
    """LIBLINEAR's Python functions, which also have -R and solver 21."""
    reason = "needs LIBLINEAR's Python package: pip install liblinear-official"
    return pytest.importorskip("liblinear.liblinearutil", reason=reason)
