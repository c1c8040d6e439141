"""Each instruction set runs in a process of its own, since the choice is made at import."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastmaxent as fm
from fastmaxent.core import kernels

FITS = """
import pickle, sys
import fastmaxent as fm
from fastmaxent.core import kernels
from tests import data

results = []
for n_classes in (2, 11):
    for X, y in (data.text(300, 60, n_classes), data.table(300, 40, n_classes)):
        for solver, l1_ratio in [("dual", 0), ("cd", 0.5), ("newton", 0.5), ("newton-cg", 0)]:
            for tol in (1e-6, 1e-10):  # float32 scratch space, then float64
                fitted = fm.LogisticRegression(0.3, solver=solver, l1_ratio=l1_ratio, tol=tol)
                results.append((tol, fitted.fit(X, y).objective_, fitted.predict_log_proba(X)))
sys.stdout.buffer.write(pickle.dumps((kernels.losses.__name__, results)))
"""


def run(code, instruction_set):
    environment = os.environ | {"FASTMAXENT_ISA": instruction_set}
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, check=False)


def fits(instruction_set):
    process = run(FITS, instruction_set)
    assert process.returncode == 0, process.stderr.decode()
    module, results = pickle.loads(process.stdout)
    assert instruction_set.replace("-", "_") in module
    return results


def test_every_instruction_set_agrees_with_the_baseline():
    baseline = fits("baseline")
    for name in kernels.AVAILABLE[1:]:
        for (tol, objective, logs), (_, expected, expected_logs) in zip(
            fits(name), baseline, strict=True
        ):
            assert objective == pytest.approx(expected, rel=tol)
            assert_allclose(logs, expected_logs, atol=30 * np.sqrt(tol))


def test_an_unknown_instruction_set_is_refused():
    process = run("import fastmaxent as fm; fm.show_config()", "z80")
    assert b"FASTMAXENT_ISA is 'z80', but this processor runs baseline" in process.stderr


def test_show_config_names_the_kernels(capsys):
    fm.show_config()
    assert f"kernels      {kernels.INSTRUCTION_SET} " in capsys.readouterr().out
