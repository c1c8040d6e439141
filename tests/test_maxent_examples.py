"""The maximum-entropy examples, and the benchmarks that share their data."""

import re

import numpy as np
import pytest

from benchmarks import maxent
from examples import attachment, global_and_conditional


@pytest.fixture
def corpus(tmp_path):
    """A phrase mostly attaches to the verb if their numbers have the same parity."""
    rng, lines = np.random.default_rng(0), ["split\tverb\tnoun1\tprep\tnoun2\tattachment"]
    for row, (verb, noun, prep, other) in enumerate(rng.integers(6, size=(700, 4))):
        side = "VN"[(verb + prep + (rng.random() < 0.05)) % 2]
        split = "train" if row < 500 else "test"
        lines.append(f"{split}\tv{verb}\tn{noun}\tp{prep}\t{other}\t{side}")
    (path := tmp_path / "cases.tsv").write_text("\n".join(lines))
    return str(path)


def objectives(capsys):
    return map(float, re.findall(r"objective (\S+)", capsys.readouterr().out))


def test_the_attacher_learns_pairs_of_words(corpus):
    assert attachment.main(corpus) > 0.85


def test_only_the_global_model_counts_a_repeated_witness_twice():
    expected = {"data": 0.8, "conditional": 0.8, "global": 0.8**2 / (0.8**2 + 0.2**2)}
    assert global_and_conditional.main() == pytest.approx(expected)


def test_the_race_with_nltk_reaches_its_loss(corpus, capsys):
    pytest.importorskip("nltk")
    maxent.main(["nltk", corpus, "--iterations", "5"])
    theirs, ours = objectives(capsys)
    assert ours <= theirs < 500 * np.log(2)


def test_the_race_with_lbfgs_reaches_one_objective(capsys):
    maxent.main(["ragged", "--fraction", "0.005"])
    theirs, ours = objectives(capsys)
    assert ours == pytest.approx(theirs, rel=1e-4)
