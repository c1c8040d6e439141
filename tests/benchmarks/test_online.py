from benchmarks import online


def test_losses_and_speeds_are_reported(capsys):
    assert online.main(["small", "--repeats", "1"]) == 0
    out = capsys.readouterr().out
    assert "one pass: adagrad 0." in out
    assert "(the best)" in out
    assert "SGDClassifier" in out
