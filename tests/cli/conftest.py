import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fastmaxent as fm
from fastmaxent.cli.main import main

LONGEST_RUN = 60  # seconds


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert (self.status, self.err) == (0, "")
        return list(csv.reader(io.StringIO(self.out)))

    @property
    def probabilities(self):
        header, *rows = self.rows
        return np.array(rows)[:, header.index("prediction") + 1 :].astype(float)

    @property
    def json(self):
        assert (self.status, self.err) == (0, "")
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        assert self.status != 0
        (line,) = self.err.splitlines()
        return line.removeprefix("fastmaxent: error: ")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(line.split(" "))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def start(tmp_path):
    """Starts a process of its own, with pipes, in the same folder."""
    environment = os.environ | {"PYTHONPATH": str(Path(fm.__file__).parents[1])}
    environment["TMPDIR"] = str(tmp_path)

    def prepare():
        # A shell's background job, and nohup, would pass these on as ignored.
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(LONGEST_RUN)  # ends the process, and so every wait for it

    def start(line, flags=(), **streams):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        command = [sys.executable, *flags, "-m", "fastmaxent", *line.split()]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment, preexec_fn=prepare, **streams
        )

    return start
