import json
import pickle
import struct
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastmaxent as fm
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.weights import SparseWeights
from fastmaxent.model import container
from fastmaxent.model.container import Section
from fastmaxent.model.sections import sections_of
from tests.model.cases import LAYOUTS, make, pair, rows

FILES = Path(__file__).parent / "files"
either_way = pytest.mark.parametrize("mmap", [False, True])


def table(data):
    """Each section's name, offset and size, read as docs/model-file.md describes."""
    for entry in range(32, 32 + 64 * int.from_bytes(data[12:16], "little"), 64):
        name = data[entry + 28 : entry + 64].rstrip(b"\0").decode("latin-1")
        yield entry, name, *struct.unpack_from("<QQ", data, entry)


def signed(data):
    """The file with every checksum made right, as a faulty writer would leave it."""
    entries = list(table(data))
    for entry, _, offset, size in entries:
        struct.pack_into("<I", data, entry + 16, crc32(data[offset : offset + size]))
    struct.pack_into("<I", data, 24, crc32(data[32 : 32 + 64 * len(entries)]))
    struct.pack_into("<I", data, 28, crc32(data[:28]))
    return data


def rewrite(path, model, *changes):
    sections = {s.name: s for s in (*sections_of(model, np.dtype(float)), *changes)}
    container.write(path, list(sections.values()))


@either_way
@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_round_trip(layout, n_classes, dtype, mmap, path):
    model, weights = make(n_classes, layout)
    model.save(path, dtype=dtype)
    loaded, first = fm.load(path, mmap=mmap), path.read_bytes()
    assert_array_equal(loaded.coef, weights.T.astype(dtype))
    assert_allclose(loaded.scores(rows()), np.squeeze(rows() @ loaded.coef.T + model.intercept))
    loaded.save(path)
    assert path.read_bytes() == first == signed(bytearray(first))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_smallest_layout_is_saved(layout, path):
    _, weights = make(20, layout, 5000)
    make(20, n_features=5000, weights=weights)[0].save(path)
    assert isinstance(fm.load(path).weights, SparseWeights) == ("sparse" in layout)
    assert (fm.load(path).column_map is not None) == ("map" in layout)


def test_float32_halves_the_file(path):
    model, _ = make(20, n_features=5000)
    model.save(path)
    size = path.stat().st_size
    model.save(path, dtype=np.float32)
    assert path.stat().st_size < 0.51 * size
    with pytest.raises(ValueError, match="dtype must be"):
        model.save(path, dtype="float16")
    with pytest.raises(ValueError, match=r"1e\+300 cannot be saved as float32"):
        make(weights=np.full((300, 3), 1e300))[0].save(path, dtype="float32")


@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("weight", [0.0, 2.0])
def test_the_widest_model_is_small(weight, path):
    n = 2**31 - 2
    column_map = ColumnMap(np.array([n - 1], np.int32), n)
    fm.Model(np.arange(2), n, None, np.ones(1), np.array([[weight], [0]]), column_map).save(path)
    assert path.stat().st_size < 2000
    assert fm.load(path).explain(([5, n - 1], [1, 3])).score == 1 + 3 * weight


@either_way
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["", "né\U0001f600"]),
        np.array([b"a", b"\xff\0b"]),
        np.array([False, True]),
        np.array([-5, 2**53 + 1]),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([-1, 1], np.int8),
        np.array([-1, 2], np.float32),
        np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
        np.array([1, 2], "m8[15m]"),
        np.array(["a", "b"], np.dtypes.StringDType()),
        np.array(["a\0", "\ud800"], object),
        np.array([b"a\0", b"b"], object),
        np.array([True, 2.0, 2**80], object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back(labels, mmap, path):
    X = np.eye(len(labels))
    fm.LogisticRegression().fit(X, labels).model_.save(path)
    model = fm.load(path, mmap=mmap)
    assert model.classes.dtype == labels.dtype
    assert repr(model.predict(X).tolist()) == repr(labels.tolist())
    assert [model.predict_one(x) for x in X] == list(labels)


@either_way
def test_names_and_training_come_back(mmap, path):
    X, y = pd.DataFrame(rows(30, 2), columns=["a", "é"]), np.arange(30) % 2
    fitted = fm.LogisticRegression(np.inf, class_weight={1: np.int8(2)}, callback=id).fit(X, y)
    fitted.model_.save(path)
    model = fm.load(path, mmap=mmap)
    assert model.feature_names.tolist() == ["a", "é"]
    facts = model.training
    assert (facts["gap"], facts["objective"]) == (fitted.gap_, fitted.objective_)
    assert facts["version"] == fm.__version__
    assert facts["parameters"]["C"] == np.inf
    assert facts["parameters"]["class_weight"] == {"1": 2}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_warm_start_from_a_float32_file(layout, path):
    X, y = sp.csr_array(rows()), np.arange(70) % 20 * 10
    make(20, layout)[0].save(path, dtype="float32")
    warm = fm.LogisticRegression(l1_ratio=0.5, warm_start=True)
    warm.model_ = fm.load(path, mmap=True)
    cold = fm.LogisticRegression(l1_ratio=0.5).fit(X, y)
    assert warm.fit(X, y).objective_ == pytest.approx(cold.objective_, rel=2e-4)


@either_way
def test_version_1_files_still_load(mmap):
    model = fm.load(FILES / "v1-logistic.fmx", mmap=mmap)
    assert model.coef.tolist() == [[0.5, -2]]
    assert model.feature_names.tolist() == ["age", "visits"]
    assert (model.threshold, model.training["version"]) == (0.9, "0.1.0")
    assert model.predict([[2, 0], [4, 0]]).tolist() == ["no", "yes"]  # scores of 2 and 3

    model = fm.load(FILES / "v1-softmax.fmx", mmap=mmap)
    assert model.classes.tolist() == [*range(-1, 8), 2**70]
    assert model.top_features(label=2**70) == [(999_999, 3), (40, 1.5)]
    assert model.explain(([7, 8], [2, 5]), label=-1).score == -0.5
    assert (model.costs.tolist(), model.prior.tolist()) == ([1] * 9 + [4], [0.1] * 10)


@either_way
def test_every_truncation_is_refused(mmap, path):
    data = (FILES / "v1-logistic.fmx").read_bytes()
    for size in range(len(data)):
        path.write_bytes(data[:size])
        with pytest.raises(fm.ModelFileError, match=r"model\.fmx'\. The file is truncated"):
            fm.load(path, mmap=mmap)
    path.write_bytes(data + b"\0")
    with pytest.raises(fm.ModelFileError, match="damaged"):
        fm.load(path, mmap=mmap)


@either_way
@pytest.mark.parametrize("name", ["v1-logistic.fmx", "v1-softmax.fmx"])
def test_every_changed_byte_is_refused(name, mmap, path):
    data = (FILES / name).read_bytes()
    unread = set()
    for _, section, offset, size in table(data):
        if mmap and section.startswith(("weights", "columns", "feature_names")):
            unread.update(range(offset, offset + size))
    for place in set(range(len(data))) - unread:
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :])
        with pytest.raises(fm.ModelFileError, match="is damaged"):
            fm.load(path, mmap=mmap)


def test_a_mapped_load_leaves_long_sections_unread(path):
    data = bytearray((FILES / "v1-logistic.fmx").read_bytes())
    data[data.index(b"visits")] = 0
    path.write_bytes(data)
    model = fm.load(path, mmap=True)
    assert model.predict_one([4, 0]) == "yes"
    with pytest.raises(fm.ModelFileError, match="'feature_names' fails its checksum"):
        model.top_features()


@either_way
def test_newer_and_foreign_files(mmap, path):
    model, _ = make()
    rewrite(path, model, Section("notes", np.ones(3), optional=True))
    assert_array_equal(fm.load(path, mmap=mmap).coef, model.coef)
    data = bytearray(path.read_bytes())
    data[8] = 2
    path.write_bytes(signed(data))
    with pytest.raises(fm.ModelFileError, match=r"newer.*version 2"):
        fm.load(path, mmap=mmap)
    for section, message in (
        (Section("vocabulary", np.ones(3)), "unknown section 'vocabulary'"),
        (Section("weights", np.ones(900, np.float16)), "type 'f2'"),
        (Section("model", np.frombuffer(b'{"link": "probit"}', np.uint8)), "link is 'probit'"),
    ):
        rewrite(path, model, section)
        with pytest.raises(fm.ModelFileError, match=f"newer.*{message}"):
            fm.load(path, mmap=mmap)
    path.write_text("svm_type c_svc\n")
    with pytest.raises(fm.ModelFileError, match="not a fastmaxent model"):
        fm.load(path, mmap=mmap)


@either_way
@pytest.mark.parametrize("key", ["n_features", "n_places", "depth", "label_type"])
@pytest.mark.parametrize("value", [-1, 7, 2**64, None, "O", "U3", "M8[zz]"])
def test_a_false_description_is_refused(key, value, mmap, path):
    model, _ = make()
    description = json.loads(sections_of(model, np.dtype(float))[0].array.tobytes())
    text = json.dumps(description | {key: value}).encode()
    rewrite(path, model, Section("model", np.frombuffer(text, np.uint8)))
    with pytest.raises(fm.ModelFileError):
        fm.load(path, mmap=mmap)


@pytest.mark.parametrize("section", ["columns", "weights.bounds", "weights.classes"])
@pytest.mark.parametrize("index", [-1, 2**31 - 1])
@pytest.mark.usefixtures("as_stored")
def test_bad_indices_in_a_mapped_file_raise_wherever_they_are_read(section, index, path):
    model, _ = make(20, "sparse+map")
    array = next(s.array for s in sections_of(model, np.dtype(float)) if s.name == section).copy()
    array.flat[1::2] = index
    rewrite(path, model, Section(section, array))
    with pytest.raises(fm.ModelFileError, match="damaged"):
        fm.load(path)
    warm = fm.LogisticRegression(l1_ratio=1, warm_start=True)
    warm.model_ = model = fm.load(path, mmap=True)
    for call in (
        lambda: model.predict(rows()),
        lambda: model.predict_one(rows()[1]),
        lambda: model.explain(rows()[1]),
        lambda: model.coef,
        model.verify,
        lambda: model.top_features(label=0),
        lambda: model.save(path),
        lambda: warm.fit(rows(), np.arange(70) % 20 * 10),
    ):
        with pytest.raises(ValueError, match="damaged"):
            call()


@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 40_000), (20, 200)])
def test_mutations_with_right_checksums_answer_or_raise(layout, n_classes, n_features, path):
    make(n_classes, layout, n_features if "map" in layout else 200)[0].save(path)
    original, rng = path.read_bytes(), np.random.default_rng(0)
    row = np.ones(fm.load(path).n_features)
    X, sections = sp.csr_array(row[None]), list(table(original))
    for _ in range(150):
        data = bytearray(original)
        entry, _, offset, size = sections[rng.integers(len(sections))]
        start, size = (entry, 64) if rng.random() < 0.1 else (offset, size)
        word = rng.choice([0, 1, 21, 1000, 2**31 - 1, 2**31, 2**32 - 1, rng.integers(2**32)])
        place = min(start + rng.integers(size) // 4 * 4, len(data) - 4)
        struct.pack_into("<I", data, place, word)
        path.unlink()  # writing in place would disturb the last mapping
        path.write_bytes(signed(data))
        for mmap in False, True:
            try:
                model = fm.load(path, mmap=mmap)
            except fm.ModelFileError:
                continue
            for method, arguments in (
                (fm.Model.predict_proba, [X]),
                (fm.Model.explain, [pair(row[:50])]),
                (fm.Model.top_features, [3, model.classes[0]]),
            ):
                with suppress(ValueError), np.errstate(all="ignore"):
                    method(model, *arguments)


def test_an_empty_root_is_two_zeros():
    nodes = ColumnMap(np.array([31], np.int32), 2**16).nodes
    assert nodes.view(np.uint32).tolist() == [[1, 64], *[[0, 0]] * 63, [2**31, 0]]


def test_damage_to_a_mapped_file_is_not_passed_on(path):
    model, copy = make()[0], path.with_name("copy.fmx")
    model.save(path)
    assert_array_equal(pickle.loads(pickle.dumps(fm.load(path, mmap=True))).coef, model.coef)
    data = bytearray(path.read_bytes())
    data[-8] ^= 1
    path.write_bytes(data)
    mapped = fm.load(path, mmap=True)
    model.save(path)  # what counts is the mapped file, not the one that now has its name
    for derived in mapped, mapped.with_decision(costs=[1, 2, 3]), mapped.with_prior([1, 2, 3]):
        for call in fm.Model.verify, pickle.dumps, lambda model: model.save(copy):
            with pytest.raises(fm.ModelFileError, match="'weights' fails its checksum"):
                call(derived)
    assert not copy.exists()


@either_way
@pytest.mark.parametrize(
    ("label_type", "data"),
    [
        *[(name, struct.pack("<2q", 1, 2)) for name in ("M8[0s]", "m8[00s]", "M8")],
        ("string", b'[{"hex": "ff"}, 1]'),
        ("string", b'["a", 1]'),
        ("string", rb'["\ud800", "a"]'),
        ("string", b'["a", "a"]'),
        ("object", b"[1, 1.0]"),
        ("M8[s]", bytes(16)),
        ("b1", b"\1\2"),
    ],
)
def test_bad_labels_are_refused(label_type, data, mmap, path):
    model, _ = make(2)
    description = json.loads(sections_of(model, np.dtype(float))[0].array.tobytes())
    parts = {
        "model": json.dumps(description | {"label_type": label_type}).encode(),
        "classes": data,
    }
    rewrite(path, model, *(Section(k, np.frombuffer(v, np.uint8)) for k, v in parts.items()))
    with pytest.raises(fm.ModelFileError, match="its classes"):
        fm.load(path, mmap=mmap)


@pytest.mark.parametrize("field", ["classes", "feature_names"])
def test_text_that_would_change_is_not_saved(field, path):
    text = np.array(["\ud83d\ude00", "\U0001f600"], object)
    with pytest.raises(ValueError, match="would load as"):
        make(2, n_features=2, **{field: text})[0].save(path)


def test_equal_classes_are_not_saved(path):
    with pytest.raises(ValueError, match="two are equal"):
        make(classes=np.array([1, 2, 1]))[0].save(path)


@either_way
def test_a_file_without_a_model_is_not_called_newer(mmap, path):
    container.write(path, [Section("checkpoint", np.ones(3))])
    with pytest.raises(fm.ModelFileError, match="holds no model"):
        fm.load(path, mmap=mmap)


def test_a_long_section_name_is_not_cut_short(path):
    container.write(path, [Section("x" * 36, np.ones(1))])
    assert "x" * 36 in container.Container(path, mapped=False)
    for name in "x" * 37, "é" * 36:
        with pytest.raises(ValueError, match="at most 36 bytes"):
            container.write(path, [Section(name, np.ones(1))])
