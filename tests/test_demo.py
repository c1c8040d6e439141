import re

from examples import demo


def write_library(root):
    for package in ("json", "email", "xml"):
        (root / package / "test").mkdir(parents=True)
        (root / package / "test" / "cases.py").write_text("unwanted\n")
        for number in range(5):
            (root / package / f"m{number}.py").write_text(f"{package}_call(file{number})\n\n" * 50)


def test_held_out_passages_come_from_other_files(tmp_path):
    write_library(tmp_path)
    seen, unseen = (
        set(re.findall(r"file\d|unwanted", " ".join(dict(demo.passages(tmp_path, held_out)))))
        for held_out in (False, True)
    )
    assert (seen, unseen) == ({"file0", "file1", "file2", "file3"}, {"file4"})


def test_this_python_has_passages_to_train_and_test_on():
    for held_out in (False, True):
        assert len({package for _, package in demo.passages(demo.LIBRARY, held_out)}) >= 10


def test_demo_reports_a_certified_accurate_fit(tmp_path, capsys):
    write_library(tmp_path)
    demo.main(tmp_path)
    out = capsys.readouterr().out
    assert float(re.search(r"gap_ = (\S+):", out)[1]) <= 1e-4
    assert "unseen files: 100.0%" in out
