from benchmarks import penalties, svm


def test_both_svms_reach_the_target(capsys):
    svm.main(["small"])
    lines = capsys.readouterr().out.splitlines()[1:]
    assert len(lines) == 3 * len(svm.CASES)
    assert not any("not there" in line for line in lines)


def test_every_convex_penalty_is_certified(capsys):
    penalties.main(["small"])
    gaps = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert [gap <= 1e-4 for gap in gaps] == [True] * 7 + [False] * 2
