import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastmaxent as fm
from fastmaxent.model import container
from fastmaxent.online import checkpoint
from tests.online.cases import learnt, problem

FILES = Path(__file__).parent / "files"
TYPES = "u1", "i4", "f4", "f8"


@pytest.mark.parametrize("name", ["v1-logistic", "v1-softmax"])
def test_version_1_keeps_opening_and_learning(name):
    expected = json.loads((FILES / "expected.json").read_text())[name]
    resumed = fm.OnlineLogisticRegression.from_checkpoint(FILES / f"{name}.fmc")
    assert_allclose(resumed.predict_proba(expected["X"]), expected["before"], rtol=1e-5)
    resumed.partial_fit(expected["X"], expected["y"])
    assert_allclose(resumed.predict_proba(expected["X"]), expected["after"], rtol=1e-5)


def test_the_position_and_the_state_of_repeating_come_back(tmp_path):
    learner = learnt(*problem(3))
    learner.repeat()
    checkpoint.save(learner, tmp_path / "state", {"row": 2**60})
    resumed, position = checkpoint.load(tmp_path / "state")
    assert (position, resumed.rule) == ({"row": 2**60}, learner.rule)


def rewritten(path, name, change):
    """With sound checksums, so only the reader's own checks stand before the kernels."""
    file = container.Container(path, mapped=False)
    arrays = {
        n: file.array(n, *TYPES).copy() for n in ("checkpoint", "classes", *checkpoint.ARRAYS)
    }
    if name in arrays:
        arrays[name] = change(arrays[name])
    else:
        facts = json.loads(arrays["checkpoint"].tobytes()) | {name: change}
        arrays["checkpoint"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    container.write(path, [container.Section(*item) for item in arrays.items()])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *[(name, lambda a: a[:-1]) for name in ("checkpoint", "classes", *checkpoint.ARRAYS)],
        *[(name, np.negative) for name in ("columns", "places", "totals", "class_totals")],
        *[(name, lambda a: a * np.float32("nan")) for name in ("columns", "weights", "lags")],
        ("places", lambda a: a + 1),
        ("places", lambda a: a // 2),
        ("n_columns", 3),
        ("n_columns", 2 * 10**9),
        ("feature_names", ["one"]),
        ("parameters", {"method": "other"}),
        ("learning_rate", float("nan")),
        ("position", 3),
        ("version", 0),
    ],
)
def test_inconsistent_contents_are_refused(name, change, tmp_path):
    checkpoint.save(learnt(*problem(3), method="sgd"), path := tmp_path / "state")
    rewritten(path, name, change)
    with pytest.raises(fm.ModelFileError, match=r"Cannot resume from .*state.* damaged"):
        checkpoint.load(path)


def test_other_files_are_named_for_what_they_are(tmp_path):
    learner, path = learnt(*problem(3), method="sgd"), tmp_path / "state"
    checkpoint.save(learner, path)
    with pytest.raises(fm.ModelFileError, match="holds no model"):
        fm.load(path)
    rewritten(path, "version", 2)
    with pytest.raises(fm.ModelFileError, match="newer"):
        checkpoint.load(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(fm.ModelFileError, match="truncated"):
        checkpoint.load(path)
    learner.model().save(path)
    with pytest.raises(fm.ModelFileError, match="not a checkpoint"):
        checkpoint.load(path)
