import gzip

from benchmarks import features


def test_every_case_runs_on_seeded_rows(capsys, monkeypatch):
    monkeypatch.setattr(features, "SINGLE_ROWS", 2)
    monkeypatch.setattr(features, "CAN_MEASURE_MEMORY", False)  # collecting garbage is slow
    features.main(["--rows", "8"])
    out = capsys.readouterr().out
    assert out.count("fit_transform") == out.count("one row") == len(features.CASES)


def test_a_corpus_is_read(tmp_path, capsys):
    path = tmp_path / "corpus.tsv.gz"
    path.write_bytes(gzip.compress(b"text\tlabel\n" + b"good film\ta\nbad film\tb\n" * 3))
    features.main([str(path), "--cases", "bigrams"])
    assert "bigrams: 6 rows" in capsys.readouterr().out
