from collections import Counter, OrderedDict, namedtuple
from decimal import Decimal
from itertools import product
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction import DictVectorizer

import fastmaxent as fm
from tests.features import oracle


def dicts(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    rows = []
    for a, b, c, d, size in rng.geometric([0.02, 0.2, 0.3, 0.5, 0.5], (n_rows, 5)).tolist():
        row = {"word": f"w{a}", "größe": "ü\ud800😀" * b, "n": c, "x": d / 3, f"has {b}": True}
        row["tags"] = [f"t{k}" for k in range(c, c + size - 1)]
        rows.append({key: row[key] for key in list(row)[a % 2 :]})
    return rows


def entries(row, **settings):
    ours = fm.NamedFeatures(**settings)
    return oracle.named_rows(ours, ours.fit_transform([row]))[0]


def test_matches_dict_vectorizer():
    rows, new, ours, peer = dicts(0), dicts(1), fm.NamedFeatures(), DictVectorizer()
    fitted = ours.fit_transform(rows)
    oracle.assert_same_columns(ours, fitted, peer, peer.fit_transform(rows))
    oracle.assert_same_columns(ours, ours.transform(new), peer, peer.transform(new))
    for x, row in zip(rows, fitted, strict=True):
        entries = sorted(zip(*ours.map_.row(x), strict=True))
        assert entries == list(zip(row.indices, row.data, strict=True))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"a": True, "b": False, "c": None, "d": np.nan, "e": 0, "f": pd.NA, "g": []}, {"a": 1}),
        ({"a": np.True_, "b": np.float32(-2), "c": Decimal("1.5")}, {"a": 1, "b": -2, "c": 1.5}),
        ({"a": "b", "a=b": 2, "": ""}, {"a=b": 3, "=": 1}),
        ({"a": ("x", "x"), "b": {"y"}, "c": np.array(["z"])}, {"a=x": 2, "b=y": 1, "c=z": 1}),
        ({7: 2, (np.str_("a"), 1): True, np.int8(3): "x"}, {"7": 2, "('a', 1)": 1, "3=x": 1}),
        (["a", "b=c", "a", 4, ""], {"a": 2, "b=c": 1, "4": 1, "": 1}),
        (("a", "b"), {"a": 1, "b": 1}),
        (frozenset("ab"), {"a": 1, "b": 1}),
        (Counter("aab"), {"a": 2, "b": 1}),
        (OrderedDict(a="b"), {"a=b": 1}),
        (MappingProxyType({"a": "b"}), {"a=b": 1}),
        (pd.Series({"a": "b", "c": 2}), {"a=b": 1, "c": 2}),
        (namedtuple("Row", "a c")("b", 2), {"a=b": 1, "c": 2}),
    ],
)
def test_values(row, expected):
    assert entries(row) == expected


def test_crosses_match_a_plain_product():
    rows, crosses = dicts(2), [("word", "n"), ("tags", "x", "größe"), ("tags", "tags")]
    ours = fm.NamedFeatures(crosses)
    for row, found in zip(rows, oracle.named_rows(ours, ours.fit_transform(rows)), strict=True):
        parts = {}
        for key, value in row.items():
            levels = [value] if isinstance(value, str) else value
            is_listed = isinstance(levels, list)
            parts[key] = [(f"{key}={v}", 1) for v in levels] if is_listed else [(key, value)]
        expected = {}
        for cross in [(key,) for key in row] + crosses:
            for way in product(*(parts.get(key, []) for key in cross)):
                expected[" & ".join(name for name, _ in way)] = np.prod([v for _, v in way])
        assert found == expected


def test_a_cross_is_not_the_name_that_it_is_shown_as():
    matrix = fm.NamedFeatures([("a", "b")]).fit_transform([{"a": 1, "b": 1}, {"a & b": 1}])
    assert matrix.shape == (2, 4)


def test_min_count_counts_rows():
    ours = fm.NamedFeatures(min_count=2)
    matrix = ours.fit_transform([["a", "a", "b"], None, {"c": 9, "b": 3}, {"c": 0.5, "d": 2}])
    assert oracle.named_rows(ours, matrix) == [{"b": 1}, {}, {"c": 9, "b": 3}, {"c": 0.5}]


def test_hashing_follows_the_specification():
    row = {"a": "é", "a rather long name, of three blocks": 2.5}
    matrix = fm.NamedFeatures([tuple(row)], hash_bits=20).fit_transform([row])
    names = ["a=é".encode(), list(row)[1].encode()]
    names.append(b"\xff".join(names))
    assert matrix.indices.tolist() == [oracle.hashed_column([name], 20) for name in names]
    assert matrix.data.tolist() == [1, 2.5, 2.5]


def test_threads_change_nothing():
    rows = [{**row, "id": f"{k // 2}"} for k, row in enumerate(dicts(3, 1000) * 100)]
    one, many = (fm.NamedFeatures([("id", "word")], n_jobs=n) for n in (1, 3))
    expected = one.fit_transform(rows)
    assert expected.shape[1] > 100_000  # past the size at which keys are prefetched
    oracle.assert_identical(many.fit_transform(rows), expected)
    oracle.assert_identical(many.transform(rows), expected)


@pytest.mark.parametrize(
    ("X", "crosses", "message"),
    [
        ({"a": 1}, None, "not a single dict"),
        ([{"a": 1}, "text"], None, "row 1 of X, expected a dict or a list of names, not str"),
        ([{"a": 1}, {"b": np.inf}], None, "row 1 of X, the value of 'b' is inf"),
        ([{"a": 10**400}], None, "row 0 of X, int too large"),
        ([{"a": {"b": 1}}], None, "'a' must be a string, a number or a list, not dict"),
        ([{"a": b"raw"}], None, "decode it first"),
        ([{"a": 1j}], None, "not complex"),
        ([{"a": ["b", 1]}], None, "list of 'a' must hold strings, not int"),
        ([{0.5: 1}], None, "a name must be"),
        ([{"a": 0}, {}], None, "vocabulary is empty"),
        ([{"a": 1}], ("ab", "cd"), "crosses must be"),
        ([{"a": 1}], [("a",)], "crosses must be"),
        ([{"a": 1}], [("a", "typo")], "the field 'typo', which no row"),
        ([["a", "b"]], [("a", "b")], "crosses need the fields of a dict"),
        ([{"a": ["x"] * 5000}], [("a", "a")], "25,000,000 names, and the limit"),
    ],
)
def test_bad_input_is_refused(X, crosses, message):
    with pytest.raises(ValueError, match=message):
        fm.NamedFeatures(crosses).fit(X)
