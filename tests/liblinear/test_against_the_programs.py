"""Each solver and flag, beside LIBLINEAR's own programs."""

import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks import drop_in
from benchmarks.drop_in_objective import objective, read_model
from fastmaxent import write_svmlight
from tests import data
from tests.liblinear.samples import CLASSIFIERS, REGRESSORS, write

CLASS_FLAGS = {
    "signs": ["", "-w-1 3 -w1 0.5 -w1 0.5 -B 0"],
    "bits": ["-c 0.3 -B 2"],
    "many": ["", "-c 0.5 -B 1 -w-2 4 -w7 0.25"],
    "one": [""],
}
CASES = [
    *(
        (kind, f"-s {s} {more}")
        for s in CLASSIFIERS
        for kind, flags in CLASS_FLAGS.items()
        for more in flags
    ),
    *(("numbers", f"-s {s} {more}") for s in REGRESSORS for more in ["", "-p 0", "-p 1 -c 3 -B 1"]),
    *((kind, f"-s {s} -w1 0") for s in (0, 2, 6) for kind in ("bits", "many")),
]


def numbers(text):
    return [float(word) for word in re.findall(r"= *(-?[\d.]+(?:e[-+]\d+)?)", text)]


def wording(text):
    return re.sub(r" *-?\d[\d.]*(e[-+]\d+)?", "#", text)


@pytest.mark.parametrize(("kind", "flags"), CASES)
def test_models_and_predictions_agree(ours, theirs, kind, flags):
    X, y = write("train", kind)
    write("test", kind, n_columns=9, seed=1)  # one of its columns has the bias's index
    ours(f"train -e 1e-7 {flags} train ours")
    theirs(f"train -e 1e-7 {flags} train theirs")
    (our_header, our_weights), (header, weights) = read_model("ours"), read_model("theirs")
    assert (our_header, our_weights.shape) == (header, weights.shape)
    value, target = objective(X, y, "ours", flags), objective(X, y, "theirs", flags)
    assert value <= target + 1e-9 * abs(target)
    assert value == pytest.approx(target, rel=1e-3)  # its dual solvers give up after 1,000 passes

    for model in "ours", "theirs":
        for wanted in ["", "-b 1"] if flags.split()[1] in ("0", "6", "7") else [""]:
            summary = ours(f"predict {wanted} test {model} a").out
            assert summary == theirs(f"predict {wanted} test {model} b").out
            if kind == "numbers":  # all 17 digits are printed, and sums have another order
                np.testing.assert_allclose(np.loadtxt("a"), np.loadtxt("b"), atol=1e-13)
            else:
                assert Path("a").read_text() == Path("b").read_text()


@pytest.mark.parametrize("solver", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_default_e_reaches_about_as_low_an_objective(ours, theirs, solver, n_classes):
    X, y = data.text(600, 3000, n_classes)
    write_svmlight("train", X, y, zero_based=False)
    ours(f"train -s {solver} train ours")
    theirs(f"train -s {solver} train theirs")
    X = X[:, : X.indices.max() + 1]
    value, target = (objective(X, y, name, f"-s {solver}") for name in ("ours", "theirs"))
    assert value <= target * (1 + 1e-4)  # on easy data, its last step can land very close


@pytest.mark.parametrize("solver", [0, 1, 2, 3, 4, 7])
@pytest.mark.parametrize("flags", ["-c 1e-5", "-c 1e-3 -B 1"])
def test_a_small_c_gives_the_right_weights_though_any_have_a_low_objective(
    ours, theirs, solver, flags
):
    write_svmlight("train", *data.text(600, 3000, 3), zero_based=False)
    ours(f"train -s {solver} {flags} train ours")
    theirs(f"train -s {solver} -e 1e-6 {flags} train theirs")
    found, expected = read_model("ours")[1], read_model("theirs")[1]
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


ODD_MATRICES = {
    "empty rows": lambda X: X * (np.arange(len(X)) % 2)[:, None],
    "two rows repeated": lambda X: np.tile(X[:2], (len(X) // 2, 1)),
    "raw columns": lambda X: X * [1e-3, 1, 1e3, 1e6],
}


@pytest.mark.parametrize("solver", [*CLASSIFIERS, *REGRESSORS])
@pytest.mark.parametrize("oddity", ODD_MATRICES)
def test_odd_files_and_extreme_costs_converge(ours, theirs, solver, oddity):
    X, y = data.table(30, 4, 3, density=1)
    X = ODD_MATRICES[oddity](X)
    write_svmlight("train", X, y, zero_based=False)
    for flags in f"-s {solver} -c 1e-9 -B 1", f"-s {solver} -c 1000 -B 0 -p 0":
        assert not ours(f"train {flags} train ours").err
        theirs(f"train {flags} train theirs")
        assert objective(X, y, "ours", flags) <= objective(X, y, "theirs", flags) * (1 + 1e-8)


@pytest.mark.parametrize("kind", ["signs", "bits", "many"])
@pytest.mark.parametrize("solver", [0, 4])
def test_ties_break_alike(ours, theirs, kind, solver):
    write("train", kind)
    Path("test").write_text("1\n0 20:1\n")
    theirs(f"train -s {solver} train model")
    assert ours("predict test model a").out == theirs("predict test model b").out
    assert Path("a").read_text() == Path("b").read_text()


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        *(("many", f"-s {s} -B 1 -w1 2") for s in CLASSIFIERS),
        ("bits", "-s 0 -B 1"),
        ("signs", "-s 3 -B 1"),
        *(("numbers", f"-s {s}") for s in REGRESSORS),
    ],
)
def test_leaving_one_out_scores_alike(ours, theirs, kind, flags):
    """With a row a fold, the order of the shuffle is of no account."""
    write("train", kind, n_rows=24, n_columns=4)
    line = f"train -q -e 1e-7 -c 0.5 -v 24 {flags} train"
    found, expected = ours(line).out, theirs(line).out
    assert wording(found) == wording(expected)
    assert numbers(found) == pytest.approx(numbers(expected), rel=1e-3)
    assert not Path("train.model").exists()


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("bits", ""),
        ("many", "-s 0 -B 1 -w1 2"),
        ("signs", "-s 0 -c 4"),
        ("numbers", "-s 11 -p 0.3"),
    ],
)
def test_the_search_takes_the_same_steps(ours, theirs, kind, flags):
    write("train", kind, n_rows=12, n_columns=3)
    line = f"train -C -e 1e-9 -v 12 {flags} train"
    found, expected = ours(line), theirs(line)
    assert found.err == expected.err
    our_lines, lines = found.out.splitlines(), expected.out.splitlines()
    assert our_lines[0] == lines[0]
    for place in 1, 2, 3, 4, 5:
        assert wording(our_lines[place]) == wording(lines[place])
        assert numbers(our_lines[place]) == pytest.approx(numbers(lines[place]), rel=1e-4)
    assert wording(our_lines[-1]) == wording(lines[-1])
    assert numbers(our_lines[-1]) == pytest.approx(numbers(lines[-1]), rel=1e-4)


@pytest.mark.usefixtures("theirs")
def test_the_comparison_reports_both(capsys, monkeypatch, tmp_path):
    write("train", "many")
    monkeypatch.chdir(Path(drop_in.__file__).parents[1])
    drop_in.main([str(tmp_path / "train"), "--solvers=0", "--flags=-e 1e-6 -B 1", "--repeats=1"])
    _, first, second = (line.split() for line in capsys.readouterr().out.splitlines())
    assert (first[2], second[2]) == ("fastmaxent", "LIBLINEAR")
    assert float(first[6]) == pytest.approx(float(second[6]))
    assert first[-1] == second[-1]
