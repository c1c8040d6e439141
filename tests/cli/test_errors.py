"""Each is one line, with the file and the line where there is one."""

from pathlib import Path

import pytest

from tests.cli import samples

FILES = {
    "good.svm": "0 1:1\n1 2:1\n",
    "huge.svm": "# comment\n0 1:1\n\n1 2:1e99\n",
    "broken.svm": "0 1:1\n1 2:x\n",
    "lines": "__label__a one\n\n__label__b two\nthree\n",
    "several": "__label__a __label__b one\n",
    "words": "just words\n",
    "good.csv": "x,w,label\n1,1,a\n2,1,b\n",
    "weights.csv": "Title\nx,w,label\n1,1,a\n\n2,-1,b\n",
    "huge.csv": "x,w,label\n1,1,a\n\n1e99,1,b\n",
    "typo.csv": "x,w,label\n1,1,a\n2,1,b\n3O,1,b\n",
    "wider.csv": "x,w,z,label\n1,1,1,a\n",
    "nameless.csv": "x,y\n1,a\n",
    "nested.jsonl": '{"a": 1, "label": 0}\n\n{"row 0": {"b": 1}, "label": 1}\n',
    "unlabelled.jsonl": '{"a": 1, "label": 0}\n{"a": 2}\n',
    "codes.jsonl": '{"text": "one", "zip": "1", "label": 0}\n{"zip": "2", "label": 1}\n',
    "gap.csv": "a,b,c\n1,2,3\n1,,3\n",
    "typo.jsonl": '{"a": 1, "label": 0}\n{"a": "3O", "label": 1}\n',
    "headless.csv": ",x,,z,,label\n0,1,,1,,a\n1,2,,1,7,b\n",
    "joined.csv": "text,label\none,a\ntext,label\ntwo,b\n",
    "quoted.jsonl": '{"a": "1", "label": 0}\n{"a": "2.5", "label": 1}\n',
    "empty": "",
}


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("absent", "absent: No such file"),
        (".", ".: Is a directory"),
        ("empty", "empty: there are no rows"),
        ("words", "words: neither its name nor 'just words' shows its format; give --format"),
        ("broken.svm", "broken.svm:2: the value in '2:x'"),
        ("good.svm huge.svm", "huge.svm:4: X contains 1e+99 in column 2"),
        ("lines", "lines:4: the line has no __label__"),
        ("several", "several:1: the line has several labels"),
        ("good.csv weights.csv --weight w", "weights.csv:5: the weight -1.0"),
        ("good.csv huge.csv", "huge.csv:4: Column 'x' has 1e+99"),
        ("typo.csv", "typo.csv:4: '3O' in column 'x' is not a number"),
        ("good.csv wider.csv", "wider.csv: the column 'z' is in only some"),
        ("nameless.csv", "nameless.csv: give --target"),
        ("headless.csv", "headless.csv:1: column 5 holds cells such as '7', but has no header"),
        ("joined.csv", "joined.csv:3: the header is repeated"),
        ("good.csv --ignore v", "--ignore names 'v'"),
        ("good.csv --text label", "'label' cannot be a feature"),
        ("good.csv --ngrams 2", "--ngrams does not apply to a table without --text"),
        ("good.csv --class-weight c=2", "--class-weight names 'c'"),
        ("good.csv good.svm", "good.svm: this is svmlight data, but good.csv is table"),
        ("good.svm --target y", "good.svm: svmlight data has no columns"),
        ("nested.jsonl", "nested.jsonl:3: 'row 0' must be a string"),
        ("unlabelled.jsonl", "unlabelled.jsonl:2: the object has no field 'label'"),
        ("unlabelled.jsonl --target a --ignore lable", "--ignore names 'lable'"),
        (
            "codes.jsonl",
            "Column 'zip' has whole numbers as text. If the column holds categories, g",
        ),
        ("typo.jsonl", "typo.jsonl:2: '3O' in field 'a' is a string among numbers"),
        ("quoted.jsonl", "quoted.jsonl:2: '2.5' in field 'a' is a number in quotes"),
        ("absent -C 0", "C must be a positive number"),
        ("absent --ngrams 0", "ngrams must be"),
        ("absent --l1", "unrecognized arguments: --l1"),
        ("- -", "standard input can be read only once"),
    ],
)
def test_training_fails_and_leaves_the_old_model(run, arguments, start):
    for name, text in {**FILES, "m": "old"}.items():
        Path(name).write_text(text)
    assert run(f"train {arguments} -o m").error.startswith(start)
    assert Path("m").read_text() == "old"
    assert len(list(Path().iterdir())) == len(FILES) + 1


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("predict good.svm good.svm", "Cannot load 'good.svm'"),
        ("predict m lines", "lines: this is fasttext data, but the model takes numbers"),
        ("predict m good.svm --keep id", "good.svm: svmlight data has no columns"),
        ("predict m good.svm --threshold 2", "threshold must be a probability"),
        ("predict m gap.csv", "gap.csv:3: X contains NaN in column 1"),
        ("evaluate m empty", "empty: there are no rows"),
        ("predict texts nested.jsonl", "nested.jsonl:1: the object has none of the model's fields"),
        ("predict dicts typo.jsonl", "typo.jsonl:2: '3O' in field 'a' is a string, but the model"),
        ("predict texts words --text body", "words: no header has the column 'body'; for plain"),
        ("evaluate texts lines", "lines:4: the line has no __label__"),
    ],
)
def test_using_a_model_fails(run, line, start):
    for name, text in FILES.items():
        Path(name).write_text(text)
    samples.fasttext("data")
    run("train good.svm -o m")
    run("train data -o texts")
    samples.table("dicts.jsonl", a=[1, 2], label=[0, 1])
    run("train dicts.jsonl -o dicts")
    assert run(line).error.startswith(start)


def test_doubtful_readings_are_announced(run):
    ids = [f"user{row}" for row in range(samples.N_ROWS)]
    samples.table("ids.csv", id=ids, x=samples.X[:, 0], label=samples.Y)
    assert "warning: 'id' was read as 60 categories" in run("train ids.csv -o m").err
    assert run("train ids.csv -o m --categorical id").err == ""
    samples.table("upper.jsonl", id=ids, X=samples.X[:, 0])
    assert "warning: upper.jsonl: no object has 'x'" in run("predict m upper.jsonl").err
    samples.table("codes.jsonl", age=["39", "7"], city=["a", "b"], label=[0, 1])
    (line,) = run("train codes.jsonl -o m").err.splitlines()
    assert "warning: 'age' holds numbers in quotes" in line


def test_rows_without_a_prediction_are_announced(run):
    Path("good.csv").write_text(FILES["good.csv"])
    run("train good.csv -o m")
    rows = b"x,w\n1,1\n,\n\n2,\n , \n"
    result = run("predict m -", rows)
    assert (len(result.out.split()), "rows of empty cells, here 2," in result.err) == (3, True)
    assert len(run("predict m - --keep x", rows).rows) == 3


@pytest.mark.parametrize("line", [b"text, me later", b"so good;text", b"label, or not"])
def test_a_plain_line_is_not_lost_as_a_header(run, line):
    run("train - -o model", b"__label__a good\n__label__b bad\n")
    lines = line + b"\nbad, good\n"
    assert "may be a header or a text" in run("predict model -", lines).error
    assert len(run("predict model - --format fasttext", lines).rows) == 3
    assert run("predict model -", b"id,text\n1,so bad\n").rows[1:] == [["b"]]
    assert run("predict model - --text text", b"an id,text\n1,bad\n").rows[1:] == [["b"]]
