import bz2
import csv
import gzip
import io
import lzma
import random
import signal
import subprocess
import sys

import duckdb
import numpy as np
import pytest

from fastmaxent.io.files import InputError
from fastmaxent.io.tables import open_table

CLEAN = "age,city,score\n39,Paris,1.5\n,São Paulo,-2.25\n7,,1e3\n"
COLUMNS = {"age": [39, None, 7], "city": ["Paris", "São Paulo", None], "score": [1.5, -2.25, 1000]}


def as_lists(*tables):
    return {
        name: [None if cell != cell else cell for table in tables for cell in table[name].tolist()]
        for name in tables[0].columns
    }


def read(content, *columns, **types):
    """The columns as lists, once they are the same whole and in chunks."""
    source = io.BytesIO(content.encode()) if isinstance(content, str) else content
    with open_table(source) as file:
        whole = as_lists(file.read(*columns, **types))
        assert as_lists(*file.chunks(*columns, **types, chunk_rows=2)) == whole
    return whole


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , ").replace("Paris", "\xa0Paris\xa0"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n , ,\n"),
        CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
        "\n\nPeople\n\n" + CLEAN,
        "People,,\n,,\n" + CLEAN,
        '"People,\nby age"\n' + CLEAN,
        "People, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
        ",age,city,score\n0,39,Paris,1.5\n1,,São Paulo,-2.25\n2,7,,1e3\n",
        '"age"\t"city"\t"score"\n39\t"Paris"\t1.5\n""\t"São Paulo"\t-2.25\n7\t""\t1e3\n',
        *(CLEAN.replace("\n,", f"\n{word},") for word in ["NA", "nan", "#N/A", "?", "NULL", "-"]),
    ],
)
def test_untidy_files_read_as_the_clean_one(content):
    assert read(content) == COLUMNS


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("name", ["t.csv", "t*.csv", "t[1].csv.gz", "it's?.csv", "age=1/t.csv"])
def test_a_name_is_only_a_name(tmp_path, name, compress):
    for decoy in ["t1.csv", "t1.csv.gz", "it'ss.csv"]:
        (tmp_path / decoy).write_text("age,city,score\n1,Rome,1\n")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(compress(CLEAN.encode()))
    assert read(tmp_path / name) == COLUMNS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2\n3,4,5\n6,7,8\n", ":2: 2 cells, but the header on line 1 has 3"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", ":2: 3 cells, but the header on line 1 has 2"),
        ('T\n\na,b\n"x\ny",2\n\n3,4\n5\n', ":8: 1 cell, but the header on line 3"),
        ("a,b\n1,2\n  \n3,4\n", ":3: the line looks blank"),
        ("a\tb\n1\t2\n3\t4\t5\n", ":3: 3 cells"),
        ('a,b\n1,2\n3,"x\n4,y\n', ":3: a quoted cell does not end"),
        ("a,b\n1,2\n3,4\r\n5,6\n", ":3: the line ends differently"),
        ('T\na,b\n"x\ny",1\n,\nz,2\nz,3O\n', ":7: '3O' in column 'b' is not a number .*categ"),
        ("a,b\nx,1\nx,inf\n", ":3: 'inf' in column 'b' is not a number"),
        ("a,b\nx,1\nx,2\nx,1_0\n", ":4: '1_0'"),
        ("a,b\nx,$5\nx,$6\n", r":2: '\$5' in column 'b' is not a plain number"),
        ('a,b\nx,"1,234.5"\n', ":2: .* is not a plain number"),
        ('a,b\nx,12\nx,"1,234"\n', ":3: '1,234' in column 'b' could be a decimal or thousands"),
        ("a;b\n1,5;12\n2,5;1.234\n", ":3: '1.234' in column 'b' could be"),
        ("a;b\nx;12\nx;1.234\n", ":3: '1.234' in column 'b' could be"),
        ("a;b\nx;1,5\nx;2.5\nx;3,5\n", ":3: '2.5' in column 'b' has another decimal mark"),
        ("a,b,a\n1,2,3\n", ":1: several columns are named 'a'"),
        ("\n\n", ": found no header"),
        (b"a,b\n" + b"1,x\n" * 200 + b"2,\xe9\n", ":202: the text is not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), ":1: the text is not UTF-8"),
        (b"a,b\n1," + b"x" * 3_000_000, ":2: the row is over the limit"),
        (b"PAR1 and no more", ": .*"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_faults_name_their_cause_and_line(content, message):
    with pytest.raises(InputError, match="^<stream>" + message):
        read(io.BytesIO(content) if isinstance(content, bytes) else content)


def test_other_numbers_settle_a_mark():
    assert read("a;b\n1,234;0,5\n") == {"a": [1.234], "b": [0.5]}
    assert read("a;b\n1.234;0.5\n") == read("a,b\n1.234,0.5\n") == {"a": [1.234], "b": [0.5]}


def test_the_caller_states_columns_and_types():
    content = "zip,land,ok,junk\n007,NA,True,1\n1.0,FR,false,x\n"
    expected = {"ok": [1, 0], "zip": ["007", "1.0"], "land": ["NA", "FR"]}
    assert read(content, ["ok", "zip", "land"], text=["zip"]) == expected
    with pytest.raises(InputError, match=r":3: 'FR' in column 'land' is not a number$"):
        read(content, ["land"], numbers=["land"])
    with pytest.raises(InputError, match=":1: no column 'age'; the columns are 'zip', 'land'"):
        read(content, ["zip", "age"])


def test_a_type_depends_on_all_rows():
    content = "a,b\n" + "1,\n" * 30_000 + "2,x\n"
    with open_table(io.BytesIO(content.encode())) as file:
        assert next(file.chunks())["b"].dtype == object
    with pytest.raises(InputError, match=":30003: 'x' in column 'a'"):
        read(content + "x,x\n")


def test_no_row_is_lost_to_a_comment_sign_or_a_quote():
    assert read("a,b\n#x,1\ny,2\n")["a"] == ["#x", "y"]
    texts = ['"Hi" she said', '"open', 'close"']
    assert read("n\ttext\n" + "".join(f"1\t{text}\n" for text in texts))["text"] == texts
    assert read('a\tb\n"x\ty"\t\n') == {"a": ["x\ty"], "b": [None]}
    assert read('text\na;b\n"c,d"\ne\n') == {"text": ["a;b", "c,d", "e"]}


@pytest.mark.parametrize("seed", range(40))
def test_random_files_read_as_they_were_written(seed):
    rng = random.Random(seed)
    names = ["x", "words", "more words"]
    words = ["a", "b c", 'd"e', '"f"', "g,h", "i;j", "k\tl", "m\nn", "#o", "'p'", "\\", "é", None]
    rows = [[rng.gauss(0, 1e3), *rng.choices(words, k=2)] for _ in range(rng.randint(1, 12))]
    file = io.StringIO()
    writer = csv.writer(
        file,
        delimiter=rng.choice(",;\t"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    titles = rng.choices([[], ["Title"], ['5" disks', "", ""], ["two\nlines"]], k=rng.randint(0, 3))
    writer.writerows([*titles, names, *rows])
    expected = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    assert read(file.getvalue(), text=names[1:]) == expected


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "t.parquet"
    duckdb.sql(
        "FROM (VALUES (9007199254740993, 1.5, '007', true, DATE '2024-01-02', [1]),"
        "(NULL, NULL, 'x', NULL, NULL, NULL)) AS t(id, x, zip, ok, day, many)"
    ).to_parquet(str(path))
    assert read(path, ["id", "x", "zip", "ok", "day"], text=["id"]) == {
        "id": ["9007199254740993", None],
        "x": [1.5, None],
        "zip": ["007", "x"],
        "ok": [1, None],
        "day": [np.datetime64("2024-01-02", "us").item(), None],
    }
    with pytest.raises(InputError, match="row 2: 'x' in column 'zip' is not a number"):
        read(io.BytesIO(path.read_bytes()), ["zip"], numbers=["zip"])
    with pytest.raises(InputError, match="column 'many' holds lists"):
        read(path)


def test_standard_input_is_read_without_pandas():
    script = """
import sys
from fastmaxent.io.tables import open_table
with open_table("-") as file:
    print(len(file.read()), len(next(file.chunks())), "pandas" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], input=CLEAN.encode(), capture_output=True)
    assert run.stdout.split() == [b"3", b"3", b"False"], run.stderr


def test_a_missing_duckdb_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(ImportError, match=r"pip install 'fastmaxent\[tables\]'"):
        read(CLEAN)


def test_ctrl_c_during_a_query_is_a_keyboard_interrupt():
    def interrupted():
        with open_table(io.BytesIO(CLEAN.encode())) as file:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            file._database.execute("SELECT sum(hash(range)) FROM range(10_000_000_000)")

    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_single_column_keeps_its_empty_rows(end):
    assert read('x\n\na\n""\n\nb\n'.replace("\n", end)) == {"x": [None, "a", None, None, "b"]}
    with pytest.raises(InputError, match=":5: '3O'"):
        read("x\n1\n\n2\n3O\n".replace("\n", end))
