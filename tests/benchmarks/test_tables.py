import pytest

from benchmarks import tables


@pytest.mark.parametrize("from_file", [False, True])
def test_each_comparison_is_reported(from_file, tmp_path, capsys):
    X, y = tables.seeded(300)
    X.assign(label=y).to_csv(path := tmp_path / "table.csv")
    tables.main([str(path)] * from_file + ["--rows", "300", "--seconds", "0.01"])
    assert capsys.readouterr().out.count("x |") == 7
