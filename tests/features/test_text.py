import pickle
import sys
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import PolynomialFeatures

import fastmaxent as fm
from fastmaxent.features.characters import UNSPACED_SCRIPTS
from fastmaxent.features.text import TextMap, TextRecipe
from tests.features import oracle

ALPHABETS = "abcDE_1", "aéÉßµ²ª", "ΣσςΟΔжЖȺǅ\u212a한", "ab\U00010400\U0001d7d8"
GAPS = [" "] * 8 + ["  ", "\n", "\t \xa0", "-", "'", ". ", "\0", "\ud800", "😀", "\u2003"]


def corpus(seed, n_texts=150, longest=40):
    rng = np.random.default_rng(seed)
    lexicons = [
        ["".join(rng.choice(list(letters), size)) for size in rng.geometric(0.25, 60)]
        for letters in ALPHABETS
    ]
    lexicons[0] += ["a" * size + end for size in (7, 8, 15, 16, 31, 32) for end in ("", "b")]
    texts = []
    for size in rng.integers(0, longest, n_texts):
        words, gaps = (lexicons[0], GAPS[:10]) if size % 2 else (lexicons[rng.integers(4)], GAPS)
        picks = rng.integers(0, [len(words), len(gaps)], (size, 2)).tolist()
        texts.append("".join(words[w] + gaps[g] for w, g in picks)[: -1 if size % 3 else None])
    return texts


def counts(text, **settings):
    ours = fm.TextFeatures(weighting="count", **settings)
    return oracle.named_rows(ours, ours.fit_transform([text]))[0]


@pytest.mark.parametrize("analyzer", ["word", "char"])
@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2), (2, 2), (1, 4), (3, 5)])
@pytest.mark.parametrize("min_count", [1, 2])
def test_matches_scikit_learn(analyzer, ngrams, min_count):
    texts, new = corpus(0) + corpus(0)[::7], corpus(0, 200)[140:] + corpus(1, 20)
    ours = fm.TextFeatures(ngrams, analyzer=analyzer, min_count=min_count)
    peer = TfidfVectorizer(
        analyzer=analyzer, ngram_range=ngrams, min_df=min_count, sublinear_tf=True
    )
    fitted = ours.fit_transform(texts)
    oracle.assert_same_columns(ours, fitted, peer, peer.fit_transform(texts))
    oracle.assert_same_columns(ours, ours.transform(new), peer, peer.transform(new))
    oracle.assert_identical(ours.transform(texts), fitted)
    for text, row in zip(texts[:30], fitted, strict=False):
        columns, values = ours.map_.row(text)
        assert_array_equal(np.sort(columns), row.indices)
        assert_allclose(values[columns.argsort()], row.data, rtol=1e-14)


def test_scikit_learn_reads_the_matrix_as_its_dense_form():
    X, products = fm.TextFeatures().fit_transform(["aa bb cc", "cc bb aa"]), PolynomialFeatures()
    assert_allclose(products.fit_transform(X).toarray(), products.fit_transform(X.toarray()))


@pytest.mark.parametrize("hash_bits", [None, 5, 8, 9, 17, 30])
def test_rows_of_any_length_are_sorted(hash_bits):
    ours = fm.TextFeatures(3, analyzer="char", weighting="count", hash_bits=hash_bits, n_jobs=2)
    X = ours.fit_transform(texts := corpus(0, 300) * 4)
    expected = ours.map_.rows(texts, 1).to_scipy().sorted_indices()
    assert_array_equal(X.indices, expected.indices)
    assert_array_equal(X.data, expected.data)


@pytest.mark.parametrize("weighting", ["count", "binary"])
def test_other_weightings(weighting):
    texts = [*corpus(2), " ".join(corpus(3, 300))]
    ours = fm.TextFeatures(2, weighting=weighting)
    peer = CountVectorizer(ngram_range=(1, 2), binary=weighting == "binary")
    oracle.assert_same_columns(ours, ours.fit_transform(texts), peer, peer.fit_transform(texts))


def test_every_ordinary_character_is_read_as_scikit_learn_reads_it():
    codes = np.ones(sys.maxunicode + 1, bool)
    codes[ord("İ")] = codes[0x20000:] = False
    for first, last in UNSPACED_SCRIPTS:
        codes[first : last + 1] = False
    characters = [c for c in map(chr, np.flatnonzero(codes)) if unicodedata.category(c)[0] != "M"]
    text = " ".join(f"x{c}" for c in characters)
    assert counts(text) == Counter(CountVectorizer().build_analyzer()(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("यह हिन्दी है", "यह हिन्दी है"),
        ("Cafe\u0301 \u0301ab ❤\ufe0f\u20e3", "cafe\u0301 ab"),
        ("İzmir ΟΔΟΣ", "i\u0307zmir οδος"),
        ("我爱北京", "我爱 爱北 北京"),
        ("猫、iPhoneを買う。犬", "猫 iphone を買 買う 犬"),
        ("ที่นี่ดี ๑๒๓", "ที่นี่ นี่ดี ๑๒๓"),
        ("\U00020000\U00020001 한국어", "\U00020000\U00020001 한국어"),
    ],
)
def test_marks_and_scripts_without_spaces(text, words):
    assert counts(text) == Counter(words.split())


@pytest.mark.parametrize("settings", [{}, {"min_count": 3}, {"hash_bits": 12}])
def test_threads_change_nothing(settings):
    texts = corpus(4, 1500, longest=150)
    one, many = (fm.TextFeatures(3, n_jobs=n, **settings) for n in (1, 3))
    expected = one.fit_transform(texts)
    oracle.assert_identical(many.fit_transform(texts), expected)
    oracle.assert_identical(many.transform(texts), expected)
    assert pickle.dumps(one.map_) == pickle.dumps(many.map_)


def test_threads_may_share_a_map():
    texts = corpus(5, 400)
    fitted = fm.TextFeatures(2).fit(texts)

    def both(_):
        columns = [np.sort(fitted.map_.row(text)[0]) for text in texts]
        return fitted.transform(texts), np.concatenate(columns)

    with ThreadPoolExecutor(4) as pool:
        for matrix, columns in pool.map(both, range(8)):
            oracle.assert_identical(matrix, fitted.transform(texts))
            assert_array_equal(columns, matrix.indices)


def test_hashing_follows_the_specification_and_needs_no_fit():
    texts, words = corpus(6, 40), CountVectorizer().build_analyzer()
    unfitted = TextMap(TextRecipe(ngrams=(2, 3), weighting="count", hash_bits=7))
    for text, row in zip(texts, unfitted.rows(texts, 1).to_scipy(), strict=True):
        tokens = [word.encode() for word in words(text)]
        grams = [tokens[i : i + n] for n in (2, 3) for i in range(len(tokens) - n + 1)]
        expected = Counter(oracle.hashed_column(gram, 7) for gram in grams)
        assert sorted(zip(row.indices, row.data, strict=True)) == sorted(expected.items())


def test_similar_words_collide_no_more_than_chance_has_it():
    n, bits = 50_000, 17
    text = " ".join(f"w{i}" for i in range(n // 2))
    used = fm.TextFeatures(2, hash_bits=bits).fit_transform([text]).nnz
    assert used == pytest.approx(2**bits * -np.expm1(-n / 2**bits), rel=0.01)


def test_hashed_tfidf_ignores_columns_that_the_fit_never_saw():
    texts = corpus(7)
    ours = fm.TextFeatures(2, hash_bits=16)
    raw = fm.TextFeatures(2, hash_bits=16, weighting="count").fit_transform(texts)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(raw)
    assert abs(ours.fit_transform(texts) - expected).max() < 1e-13
    assert ours.transform(["unheard"]).nnz == 0


def test_the_stored_tables_follow_the_specification():
    fitted = fm.TextFeatures(2).fit(corpus(8))
    arrays = fitted.map_.state().arrays
    bounds, pairs, spelling = arrays["keys.1"], arrays["keys.2"], arrays["bytes.1"].tobytes()

    def word(token):
        def matches(k):
            return spelling[bounds[k] : bounds[k + 1]] == token

        return oracle.number_of(arrays["slots.1"], oracle.token_hash(token), matches)

    def pair(a, b):
        return oracle.number_of(
            arrays["slots.2"], oracle.mix(a, b), lambda k: pairs[k] == a << 32 | b
        )

    for column, name in enumerate(fitted.get_feature_names_out()):
        numbers = [word(token) for token in name.encode().split()]
        assert column == (numbers[0] if len(numbers) == 1 else len(bounds) - 1 + pair(*numbers))


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        lambda texts: list(np.array(texts)),
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: pd.Series(texts, index=[5, 3, 1]),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.Series([text or None for text in texts], dtype="string"),
        lambda texts: [text or None for text in texts],
        lambda texts: [text or np.nan for text in texts],
    ],
)
def test_containers_and_missing_texts(container):
    texts = ["", "Ünï code", "some code"]
    expected = fm.TextFeatures().fit_transform(texts)
    oracle.assert_identical(fm.TextFeatures().fit_transform(container(texts)), expected)
    model = fm.LogisticRegression().fit(container(texts), [0, 1, 1]).model_
    assert model.features.kind == "text"


def test_no_rows():
    assert fm.TextFeatures().fit(["some words"]).transform([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        ("one text", {}, "not a single str"),
        (["ok", b"raw"], {}, "row 1 of X, expected a text, not bytes .decode it"),
        (["ok", "ok", 3], {}, "row 2 of X, expected a text, not int"),
        (pd.DataFrame({"text": ["ok"]}), {}, "one of its columns"),
        ({"a set", "has no order"}, {}, "not set"),
        (["a b", "!"], {}, "vocabulary is empty: X has 2 rows, and no word"),
        ([], {}, "X has 0 rows"),
        (["aa", "bb"], {"min_count": 2}, "min_count=2"),
        (["ok"], {"ngrams": 0}, "ngrams must be"),
        (["ok"], {"ngrams": (3, 2)}, "ngrams must be"),
        (["ok"], {"ngrams": 17}, "from 1 to 16"),
        (["ok"], {"analyzer": "char_wb"}, "analyzer must be"),
        (["ok"], {"weighting": "bm25"}, "weighting must be"),
        (["ok"], {"min_count": 0.5}, "min_count must be"),
        (["ok"], {"hash_bits": 31}, "hash_bits must be"),
        (["ok"], {"hash_bits": 8, "min_count": 2}, "1 with hash_bits"),
    ],
)
def test_bad_input_is_refused(X, settings, message):
    with pytest.raises(ValueError, match=message):
        fm.TextFeatures(**settings).fit(X)


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        fm.TextFeatures().transform(["text"])
