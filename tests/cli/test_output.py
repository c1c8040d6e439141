"""What the command writes, and how it behaves as a process."""

import os
import pty
import signal
import sys
import termios
from pathlib import Path

import numpy as np
import pytest

from fastmaxent.cli import spreadsheet, terminal
from tests.cli import samples
from tests.cli.samples import TEXTS, Y

CELLS = {
    "=1+1": "'=1+1",
    " @sum(a)": "' @sum(a)",
    "-1+cmd": "'-1+cmd",
    "-a": "'-a",
    "+": "'+",
    "\t=1": "\\t=1",
    "-1": "-1",
    "+1.5e-3": "+1.5e-3",
    "a-1/é": "a-1/é",
    '=a,"b"': '"\'=a,""b"""',
    "a\nb\x1b[2J\ud800": "a\\nb\\x1b[2J\\ud800",
    None: "",
}


@pytest.mark.parametrize("text", CELLS, ids=ascii)
def test_a_cell_stays_text(text):
    assert list(spreadsheet.cells([text])) == [CELLS[text].encode()]
    assert list(spreadsheet.cells(["7", text])) == [b"7", CELLS[text].encode()]


def test_users_text_is_harmless_everywhere(run):
    labels = np.array(["=a", "\x1b[31m"])[Y]
    samples.table("data.jsonl", **{"@id": ["-x"] * 60, "\x1b]0;": TEXTS}, label=labels)
    outputs = [
        run(line).out
        for line in (
            "train data.jsonl -o m --ignore @id",
            "predict m data.jsonl --keep @id --proba",
            "evaluate m data.jsonl",
            "inspect m",
        )
    ]
    outputs.append(run("predict m \x1b").error)
    assert all("\\x1b" in text and "\x1b" not in text for text in outputs)
    assert outputs[1].startswith("'@id,prediction,p_\\x1b[31m,p_=a\n'-x,'=a,")


def test_each_line_of_text_gets_a_row(run):
    samples.fasttext("data")
    run("train data -o m")
    rows = run("predict m -", b"win cash\n\n__label__spam tea noon\n").rows
    assert (len(rows), rows[1], rows[3]) == (4, ["spam"], ["ham"])
    assert run("predict m -").rows == [["prediction"]]


@pytest.mark.parametrize("output", ["data", "./data", "absent/../data", "soft", "hard"])
def test_no_input_is_overwritten(run, output):
    samples.svmlight("data")
    os.symlink("data", "soft")
    os.link("data", "hard")
    run("train data -o m")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in f"train data -o {output}", f"predict m data -o {output}", "predict m data -o m":
        assert "is the same file as the input" in run(line).error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_redirected_streams_count_as_files(run, start):
    samples.svmlight("data")
    run("train data -o m")
    with open("data", "r+b") as data:
        for process in start("train - -o data", stdin=data), start("predict m data", stdout=data):
            assert b"is the same file as" in process.communicate()[1]


@pytest.mark.parametrize("output", ["absent/m", "folder", "new/"])
def test_a_bad_output_fails_before_the_data_is_read(run, output):
    os.mkdir("folder")
    assert output in run(f"train - -o {output}", b"0 1:broken").error


def test_a_failed_prediction_leaves_the_old_output(run):
    samples.svmlight("data")
    run("train data -o m")
    assert run("predict m data -o out").out == ""
    assert "<stdin>:1:" in run("predict m data - -o out", b"1 1:x").error
    assert Path("out").read_text() == run("predict m data").out
    assert sorted(os.listdir()) == ["data", "m", "out"]


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM])
def test_a_stream_is_answered_as_it_comes_and_ends_quietly(run, start, stop):
    samples.fasttext("data")
    run("train data -o m")
    with start("predict m -") as process:
        for answer in b"prediction\nspam\n", b"spam\n":
            process.stdin.write(b"win cash\n")
            process.stdin.flush()
            assert process.stdout.read(len(answer)) == answer
        if stop:
            process.send_signal(stop)
        else:
            process.stdout.close()
            process.stdin.write(b"tea\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (128 + stop if stop else 0, b"")


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_the_copy_of_a_piped_table_is_private_and_removed(run, start, stop):
    samples.table("data.csv", x=samples.X[:, 0], label=Y)
    run("train data.csv -o m")
    with start("predict m -") as process:
        process.stdin.write(b"x\n" + b"1\n" * 2**20)  # more than a pipe holds
        process.stdin.flush()
        (copy,) = Path().glob("*/table")
        assert copy.parent.stat().st_mode & 0o077 == 0
        process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + stop)
    assert sorted(os.listdir()) == ["data.csv", "m"]


@pytest.mark.parametrize("data", ["data.txt", "data.csv"])
def test_training_and_prediction_import_little(run, start, data):
    samples.fasttext("data.txt")
    samples.table("data.csv", x=samples.X[:, 0], label=Y)
    for line in f"train {data} -o m", f"predict m {data} --proba":
        with start(line, flags=["-X", "importtime"]) as process:
            report = process.communicate()[1].decode()
        imported = {entry.rpartition(" ")[2] for entry in report.splitlines()}
        assert (process.returncode, "numpy" in imported) == (0, True)
        assert imported.isdisjoint(["sklearn", "pandas", "tqdm"])
    assert imported.isdisjoint(["scipy", "fastmaxent.training"])


def test_a_terminal_shows_progress(run, monkeypatch):
    samples.svmlight("data")
    monkeypatch.setattr(terminal, "PATIENCE", 0)
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 100))
    with open(screen, "rb", 0) as seen, open(device, "w") as err, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", err)
        assert run("train data -o m").status == 0
        print("END", file=err, flush=True)
        text = b""
        while b"END" not in text:
            text += seen.read(2**16)
    assert b"reading" in text
    assert b"fitting" in text
