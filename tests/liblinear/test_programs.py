"""What the programs do without LIBLINEAR beside them, and where they differ from it."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastmaxent
from benchmarks.drop_in_objective import read_model
from fastmaxent.liblinear import data
from tests.liblinear.samples import write


def run_process(line, *switches, **streams):
    name, *words = line.split()
    command = [sys.executable, *switches, "-m", f"fastmaxent.cli.liblinear_{name}", *words]
    environment = os.environ | {"PYTHONPATH": str(Path(fastmaxent.__file__).parents[1])}
    return subprocess.run(command, env=environment, check=True, **streams)


def test_the_model_is_named_after_the_data_in_the_current_folder(ours):
    os.mkdir("sub")
    write("sub/x.txt", "bits")
    assert ours("train -quiet sub/x.txt") == (0, "", "")
    assert read_model("x.txt.model")[0]["solver_type"] == ["L2R_L2LOSS_SVC_DUAL"]
    assert "Objective value = " in ours("train -m 2 sub/x.txt").out
    assert read_model("x.txt.model")[0]["solver_type"] == ["L2R_L2LOSS_SVC"]


@pytest.mark.parametrize("flags", ["", "-B 1"])
def test_pipes_comments_blank_lines_and_compression_change_nothing(ours, monkeypatch, flags):
    write("plain", "many")
    ours(f"train {flags} plain expected")
    monkeypatch.setattr(data, "CHUNK_ROWS", 7)
    text = b"# a comment\n" + Path("plain").read_bytes().replace(b"\n", b" # a:1\r\n\n")
    ours(f"train {flags} - model", stdin=gzip.compress(text))
    assert Path("model").read_bytes() == Path("expected").read_bytes()
    ours("predict plain model out")
    assert ours("predict -q - model -", stdin=text).out == Path("out").read_text()


def test_a_model_goes_to_standard_output_and_spares_the_file_behind_it(ours):
    write("train", "many")
    ours("train train model")
    ours(f"train train {os.devnull}")
    assert ours("train -q train -").out == Path("model").read_text()
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        run_process("train -q train /dev/stdout", stdout=log)
    assert Path("log").read_text() == "earlier\n" + Path("model").read_text()


def test_a_long_file_is_predicted_block_by_block(ours):
    X, y = write("train", "many", n_rows=3000)
    ours("train train model")
    header, weights = read_model("model")
    expected = np.array(header["label"], int)[(X @ weights).argmax(axis=1)]
    assert f"({(expected == y).sum()}/3000)" in ours("predict train model out").out
    np.testing.assert_array_equal(np.loadtxt("out"), expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train -c abc good", "-c must be a finite number, not 'abc'"),
        ("train -c nan good", "-c must be a finite number"),
        ("train -c 0 good", "-c must be above 0"),
        ("train -e 0 good", "-e must be above 0"),
        ("train -s 8 good", "-s must be one of 0, 1,"),
        ("train -s 1.5 good", "-s must be a whole number"),
        ("train -s 13 -p -1 good", "-p must be at least 0"),
        ("train -s 21 -n 2 good", "-n must be above 0 and at most 1"),
        ("train -s 21 -B 1 good", "takes no -B"),
        ("train -s 0 -R good", "-R needs -B 1"),
        ("train -s 1 -R -B 1 good", "-R needs -B 1"),
        ("train -s 1 -C good", "-C needs one of the solvers 0, 2, 11"),
        ("train -v 1 good", "-v must be at least 2"),
        ("train -m 0 good", "-m must be at least 1"),
        ("train -w 1 good", "The label that follows -w"),
        ("train -w1 -1 good", "-w1 must be at least 0"),
        ("train -x good", "no option -x"),
        ("train -c", "-c needs a value"),
        ("train", "The training file is not named"),
        ("train -", "The model file is not named"),
        ("train good -s 0", "options must come first"),
        ("train good a b", "'b' is one file too many"),
        ("train missing", "missing: No such file"),
        ("train good good", "the same file as the input good"),
        ("train good missing/model", "No such file"),
        ("train nan", "nan:2: the value in '1:nan' is not a finite number"),
        ("train zero", "zero:1: the index in '0:1' is not from 1"),
        ("train fraction", "The label 1.5 of row 2"),
        ("train empty", "no rows"),
        ("train -v 2 zero-and-one-row", "at least 2 rows"),
        ("predict good model", "The output file is not named"),
        ("predict -x good model out", "no option -x"),
        ("predict -b 1 good model out", "only for logistic regression"),
        ("predict good good out", "good"),
        ("predict nan model out", "nan:2:"),
        ("predict good model model", "the same file as the input model"),
        ("predict good model good", "the same file as the input good"),
    ],
)
def test_a_failure_is_named_and_spoils_no_file(ours, line, message):
    files = {"good": "1 1:1\n2 2:1\n", "nan": "1 1:1\n2 1:nan\n", "zero": "1 0:1\n", "empty": ""}
    files |= {"fraction": "1 1:1\n1.5 2:1\n", "zero-and-one-row": "1 1:1\n", "out": "earlier"}
    for name, text in files.items():
        Path(name).write_text(text)
    ours("train good model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in ours(line, status=1).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_and_warnings(ours):
    assert "-B bias" in ours("train --help").out
    assert "-b 1" in ours("predict", status=1).out
    write("train", "bits", n_rows=6)
    assert "class label 5 specified in weight is not found" in ours("train -w5 2 train").err
    assert "leave-one-out" in ours("train -v 10 train").err


@pytest.mark.parametrize("flags", ["-s 0", "-s 3 -B 1", "-s 5", "-s 11", "-s 21"])
def test_rows_without_features_and_an_empty_test_file(ours, flags):
    Path("train").write_text("1\n2\n2\n")
    Path("empty").touch()
    ours(f"train {flags} train model")
    assert "nr_feature 0\n" in Path("model").read_text()
    assert "nan" in ours("predict empty model out").out
    ours("predict train model out")
    assert len(set(Path("out").read_text().splitlines())) == 1


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("train -s 0 train", []),
        ("train -s 3 -B 1 train", []),
        ("train -C -c 256 train", []),
        ("predict train model out", ["fastmaxent.training"]),
    ],
)
def test_a_process_imports_nothing_large(ours, line, unwanted):
    write("train", "many")
    ours("train train model")
    done = run_process(line, "-X", "importtime", capture_output=True, text=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint(["scipy", "sklearn", "pandas", "tqdm", "argparse", *unwanted])


def test_a_long_label_is_not_rounded_beside_probabilities(ours):
    Path("train").write_text("-1234567891 1:1\n2 2:1\n")
    ours("train -s 0 train model")
    ours("predict -b 1 train model out")
    assert np.loadtxt("out", skiprows=1)[:, 0].tolist() == [-1234567891, 2]
