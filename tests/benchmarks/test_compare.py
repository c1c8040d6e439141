import json
import os
import threading

import pytest

import fastmaxent as fm
from benchmarks import compare
from benchmarks.measure import CAN_MEASURE_MEMORY
from benchmarks.problem import Problem
from benchmarks.race import LADDER, race
from benchmarks.shapes import generate


def run(tmp_path, *arguments):
    compare.main([*arguments, "--json", str(tmp_path / "out.json")])
    return json.loads((tmp_path / "out.json").read_text())["results"]


@pytest.mark.parametrize("shape", ["small", "rare-classes"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_judge_agrees_with_the_engine(shape, l1_ratio):
    X, y = generate(shape, 0.01)
    fitted = fm.LogisticRegression(3, l1_ratio=l1_ratio, tol=1e-11).fit(X, y)
    problem, solution = Problem(X, y, 3, l1_ratio, True), (fitted.coef_, fitted.intercept_)
    assert problem.objective(*solution) == pytest.approx(fitted.objective_, rel=1e-10)
    assert 1 - 1e-4 < problem.lower_bound(*solution) / fitted.objective_ < 1 + 1e-10


@pytest.mark.parametrize(
    ("peer", "l1_ratio"),
    [("sklearn:lbfgs", "0"), ("sklearn:saga", "0.5"), ("liblinear:s0", "0"), ("liblinear:s6", "1")],
)
def test_both_sides_reach_the_optimum(tmp_path, capsys, peer, l1_ratio):
    pytest.importorskip(peer.partition(":")[0])
    results = run(tmp_path, "small", "--l1-ratio", l1_ratio, "--only", f"fastmaxent,{peer}")
    for name in ("fastmaxent", "fastmaxent, certified", peer):
        assert results[name]["failure"] is None
    assert "the fastest peer" in capsys.readouterr().out


@pytest.mark.skipif(not CAN_MEASURE_MEMORY, reason="needs Linux")
def test_liblinears_copy_of_the_input_counts_as_memory(tmp_path):
    pytest.importorskip("liblinear")
    results = run(tmp_path, "text", "--fraction", "0.04", "--only", "liblinear:s0", "--memory")
    assert results["liblinear:s0"]["peak_bytes"] > 12 * generate("text", 0.04)[0].nnz


def test_plot(tmp_path):
    pytest.importorskip("matplotlib")
    run(tmp_path, "small", "--only", "fastmaxent,sklearn:l", "--plot", str(tmp_path / "race.svg"))
    assert "sklearn:lbfgs" in (tmp_path / "race.svg").read_text()


def test_a_wrong_optimum_is_noticed():
    with pytest.raises(SystemExit, match="wrong"):
        compare.main(["small", "--only", "fastmaxent", "--optimum", "1e9"])


@pytest.mark.parametrize(
    ("fit", "cap", "failure"),
    [
        (lambda: os._exit(1), 60, "crashed"),
        (lambda: 1 / 0, 60, "ZeroDivisionError"),
        (threading.Event().wait, 0.01, "not there"),
    ],
)
def test_a_failing_entrant_ends_only_its_own_race(fit, cap, failure):
    def entrant(_):
        return lambda tol: fit() if tol == LADDER[0] else None  # spares the warm-up

    assert failure in race(entrant, Problem(*generate("small"), 1, 0, True), 0, LADDER, cap).failure
