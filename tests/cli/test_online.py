import json
import os
import pty
import signal
import termios
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmaxent as fm
from benchmarks.clicks import click_blocks
from fastmaxent.cli import online_checkpoints
from fastmaxent.online import checkpoint
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters

CLICKS = b"".join(click_blocks(12_000, 0)).splitlines(keepends=True)
KEPT = "--online --checkpoint kept --checkpoint-every 0"


def people(n_rows=3000):
    random = np.random.default_rng(0)
    city, mood = random.choice(["a", "b", "c"], n_rows), random.choice(["good", "bad"], n_rows)
    size = random.choice([-1.5, 1.0, np.nan], n_rows)
    score = (city == "a") * 1 + (mood == "good") + (size == 1)
    text = [f"it was {word} on day {row} " + "." * 60 for row, word in enumerate(mood)]
    return pd.DataFrame({"city": city, "size": size, "text": text, "label": score})


def written(name, frame):
    if name.endswith("jsonl"):
        frame.to_json(name, orient="records", lines=True)
    else:
        getattr(frame, f"to_{name.rpartition('.')[2]}")(name, index=False)
    return name


def trained(run, line, stdin=b""):
    result = run(f"train {line} -o model", stdin)
    assert (result.status, result.err) == (0, "")
    return Path("model").read_bytes()


def probabilities(path="model"):
    return fm.load(path).predict_proba(fm.read_svmlight("a.svm", like=fm.load(path))[0])


@pytest.fixture
def clicks(run):
    for name, lines in ("a.svm", CLICKS[:8000]), ("b.svm", CLICKS[8000:]), ("all.svm", CLICKS):
        Path(name).write_bytes(b"".join(lines))


@pytest.mark.usefixtures("clicks")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_options_reach_the_learner(run, n_jobs):
    options = "--method ftrl --learning-rate 0.3 --alpha 1e-4 --l1-ratio 0.5 --epochs 2"
    trained(run, f"a.svm b.svm --online {options} --n-jobs {n_jobs}")
    learner = Learner(OnlineParameters("ftrl", 1e-4, 0.5, 0.3))
    learner.learn(batch := learner.prepare(*fm.read_svmlight("all.svm")))
    learner.repeat()
    learner.learn(batch)
    assert np.array_equal(fm.load("model").coef, learner.model().coef)


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.jsonl"])
def test_numbers_categories_and_texts_are_streamed_together(run, name):
    frame = people()
    trained(run, f"{written(name, frame)} --online --epochs 3 --hash-bits 12")
    assert run(f"evaluate model {name} --json").json["accuracy"] > 0.9
    assert (fm.load("model").predict(frame) == frame.label).mean() > 0.9


@pytest.mark.parametrize(
    ("name", "columns", "kind"),
    [
        ("p.jsonl", ["city", "size"], "named"),
        ("p.jsonl", ["text"], "text"),
        ("p.csv", ["text"], "text"),
        ("p.csv", ["city", "size"], "table"),
        ("p.csv", ["city", "size", "text"], "table"),
    ],
)
def test_a_checkpoint_goes_on_in_every_format(run, name, columns, kind):
    frame = people()[[*columns, "label"]]
    line = f"{written(name, frame)} --hash-bits 10"
    expected = trained(run, f"{line} --online")
    assert fm.load("model").features.kind == kind
    written(name, frame[:1700])
    trained(run, f"{line} {KEPT}")
    written(name, frame)
    assert trained(run, f"{line} {KEPT}") == expected


@pytest.mark.parametrize(
    ("late", "classes", "spellings"),
    [
        (["1.0", "+2", "10"], [1, 2, 10], {"1": "+1"}),
        (["1", "spam", "007"], ["+1", "007", "2", "spam"], {}),
    ],
)
def test_labels_mean_the_same_in_every_chunk(run, late, classes, spellings):
    labels = ["+1", "2"] * 4000 + late * 300
    lines = (f"__label__{label} word{label.strip('+').removesuffix('.0')}\n" for label in labels)
    Path("a.ft").write_text("".join(lines))
    for _ in range(2):
        trained(run, f"a.ft {KEPT} --hash-bits 12")
        model = fm.load("model")
        assert model.classes.tolist() == classes
        assert model.training["data"]["labels"] == spellings
        assert run("evaluate model a.ft --json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"x": 1, "label": 0.5}, "the label '0.5' is no class"),
        ({"x": "1", "label": 0}, "'1' in field 'x' is a string among numbers"),
        ({"x": 1e200, "label": 0}, ""),
    ],
)
def test_a_late_fault_is_placed(run, late, message):
    records = [{"x": 1, "label": 0}, {"x": 2, "label": 1}] * 5000 + [late]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert run("train a.jsonl --online -o model").error.startswith(f"a.jsonl:10001: {message}")
    assert not Path("model").exists()


def test_rows_sorted_by_label_get_a_warning(run):
    result = run("train - --online -o model", b"".join(sorted(CLICKS)))
    assert result.status == 0
    assert "sorted by label" in result.err


def test_a_late_field_is_not_dropped_from_a_table(run):
    records = [{"text": "aa", "label": 0}, {"text": "bb", "label": 1}] * 600
    Path("a.jsonl").write_text("\n".join(map(json.dumps, [*records, records[0] | {"x": 1}])))
    assert run("train a.jsonl --online -o model").error.startswith("a.jsonl:1201: 'x' is new")


@pytest.mark.usefixtures("clicks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.svm --online -C 2", "-C does not apply to --online"),
        ("a.svm --online --min-count 2", "--min-count does not apply to --online"),
        ("a.svm --online --hash-bits 9", "--hash-bits does not apply to svmlight"),
        ("a.svm --epochs 2", "--epochs does not apply to a fit without --online"),
        ("- --online --epochs 2", "<stdin>: 2 epochs need a regular file"),
        ("a.svm gone.svm --online", "gone.svm: No such file"),
        ("- --online", "there are no rows"),
        ("a.svm --online --checkpoint-every 1", "needs --checkpoint"),
        ("a.svm --online --checkpoint ./a.svm", "same file as the input"),
        ("a.svm --online --checkpoint ./model", "--output and --checkpoint are the same file"),
        ("a.svm --online --start-from model", "--output and --start-from are the same file"),
        ("a.svm --online --checkpoint b.svm", "Cannot resume from 'b.svm'"),
    ],
)
def test_refusals(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(f"train {line} -o model").error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.usefixtures("clicks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.svm --epochs 2 --method sgd", "another --method: adagrad, and now sgd"),
        ("a.svm --epochs 2 --no-zero-based", "another --zero-based"),
        ("a.svm", "in epoch 2, which is past --epochs"),
        ("b.svm --epochs 2", "it has learnt 8,000 rows, and there are only 4,000"),
        ("all.svm --epochs 2", "and now there are more"),
        ("label.svm --epochs 2", "have other labels"),
        ("value.svm --epochs 2", "have other features"),
        ("column.svm --epochs 2", "have other features"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(run, line, message):
    trained(run, f"a.svm {KEPT} --epochs 2")
    kept, text = Path("kept").read_bytes(), Path("a.svm").read_bytes()
    for name, old, new in (
        ("label", b"\n0", b"\n1"),
        ("value", b":1", b":2"),
        ("column", b" 1", b" "),
    ):
        Path(f"{name}.svm").write_bytes(text.replace(old, new, 1))
    assert message in run(f"train {line} {KEPT} -o model").error
    assert Path("kept").read_bytes() == kept


@pytest.mark.usefixtures("clicks")
def test_a_finished_run_learns_nothing_more_unless_asked(run):
    expected = trained(run, f"a.svm {KEPT}")
    os.remove("model")
    assert "all were already in kept" in run(f"train a.svm {KEPT} -o model").out
    assert Path("model").read_bytes() == expected
    for line in "a.svm b.svm", "all.svm --epochs 2", "all.svm --epochs 4":
        assert trained(run, f"{line} {KEPT}") == trained(run, f"{line} --online")


@pytest.mark.usefixtures("clicks")
def test_new_data_starts_from_a_checkpoint(run):
    trained(run, "all.svm --online")
    expected = probabilities()
    trained(run, "a.svm --online --checkpoint monday")
    monday = Path("monday").read_bytes()
    for _ in range(2):
        trained(run, f"b.svm {KEPT} --start-from monday")
        assert np.array_equal(probabilities(), expected)
    assert Path("monday").read_bytes() == monday
    assert "another --start-from" in run(f"train b.svm {KEPT} -o model").error


@pytest.mark.usefixtures("clicks")
def test_every_checkpoint_of_a_run_leads_to_its_model(run, monkeypatch):
    saved, save = [], checkpoint.save
    with monkeypatch.context() as patch:
        patch.setattr(online_checkpoints, "REST", 0)
        patch.setattr(
            checkpoint, "save", lambda *a: (save(*a), saved.append(Path("kept").read_bytes()))
        )
        expected = trained(run, line := f"b.svm {KEPT} --epochs 3 --method sgd")
    assert len(saved) > 9
    for content in saved:
        Path("kept").write_bytes(content)
        assert trained(run, line) == expected


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_pipe_is_fed_again(run, start, number):
    expected = trained(run, "- --online", b"".join(CLICKS))
    with start(line := f"train - {KEPT} -o again") as process:
        process.stdin.write(b"".join(CLICKS[:5000]))
        process.stdin.flush()
        while not os.path.exists("kept") and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() in (-number, 128 + number)
    out, err = start(line).communicate(b"".join(CLICKS))
    assert (b"resumed from kept" in out, err) == (True, b"")
    assert Path("again").read_bytes() == expected


@pytest.mark.usefixtures("clicks")
def test_a_terminal_shows_rows_and_loss(run, monkeypatch):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    monkeypatch.setattr("fastmaxent.cli.terminal.PATIENCE", 0)
    with open(ours, "rb", 0) as screen, open(theirs, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr("sys.stderr", stderr)
        trained(run, "b.svm --online")
        shown = screen.read(4096).decode()
    assert " rows [" in shown
    assert "loss 0." in shown


@pytest.mark.usefixtures("clicks")
def test_it_imports_no_more_than_it_needs(start):
    _, err = start("train b.svm --online -o model", ["-X", "importtime"]).communicate()
    assert b"online.stream" in err
    assert not [name for name in (b"scipy", b"sklearn", b"tqdm", b"pandas") if name in err]


@pytest.mark.usefixtures("clicks")
def test_python_and_the_command_take_each_others_checkpoints(run):
    trained(run, "all.svm --online")
    expected = probabilities()
    trained(run, f"a.svm {KEPT}")
    resumed = fm.OnlineLogisticRegression.from_checkpoint("kept")
    resumed.partial_fit(*fm.read_svmlight("b.svm")).model_.save("python")
    assert np.array_equal(probabilities("python"), expected)
    fm.OnlineLogisticRegression().fit("a.svm").save_checkpoint("kept")
    assert "does not say which rows" in run(f"train a.svm {KEPT} -o model").error
    trained(run, "b.svm --online --start-from kept")
    assert np.array_equal(probabilities(), expected)


def test_a_table_starts_from_its_checkpoint(run):
    frame = people().replace({"city": {"a": "007", "b": "7"}})
    later = frame[frame.city != "c"][:500]  # whose cities alone would be taken for numbers
    trained(run, f"{written('a.csv', frame)} {written('b.csv', later)} --online --categorical city")
    expected = fm.load("model").predict_proba(frame)
    trained(run, f"a.csv {KEPT} --categorical city")
    trained(run, "b.csv --online --start-from kept")
    assert np.array_equal(fm.load("model").predict_proba(frame), expected)
    assert np.array_equal(
        fm.OnlineLogisticRegression.from_checkpoint("kept").predict(frame[:5]),
        fm.load("model").predict(frame[:5]).astype(str),
    )
    assert "another kind" in run("train - --online --start-from kept -o model", CLICKS[0]).error


@pytest.mark.parametrize("early", [{"x": "a"}, {"x": None, "text": "some words"}])
def test_a_late_number_is_not_taken_for_a_category(run, early):
    records = [early | {"label": 0}, early | {"label": 1}] * 600 + [early | {"x": 2.5, "label": 1}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert run("train a.jsonl --online -o model").error.startswith("a.jsonl:1201: 'x' is a number")
    records[-1]["x"] = 2
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    trained(run, "a.jsonl --online --categorical x")


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("b.svm --no-zero-based", "b.svm", "another --zero-based"),
        ("p.csv", "p.csv --categorical size", "not made with --categorical 'size'"),
        ("p.csv", "p.csv --text city", "not made with --text 'city'"),
    ],
)
def test_new_data_is_read_as_the_old_was(run, first, second, message):
    Path("b.svm").write_text("0 1:1\n1 2:1\n")
    written("p.csv", people(100))
    trained(run, f"{first} {KEPT}")
    assert message in run(f"train {second} --online --start-from kept -o model").error
    trained(run, f"{first} --online --start-from kept")


@pytest.mark.parametrize("option", ["--ignore", "--weight"])
def test_a_field_that_was_left_out_does_not_become_a_feature(run, option):
    records = [{"x": "ab"[n % 2], "n": n + 1, "label": n % 2} for n in range(20)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    trained(run, f"a.jsonl {KEPT} {option} n")
    assert "field 'n'" in run("train a.jsonl --online --start-from kept -o model").error
    trained(run, "a.jsonl --online --start-from kept --ignore n")
