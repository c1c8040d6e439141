"""Numbers are read as `float` reads them."""

import io
import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from fastmaxent import read_svmlight
from fastmaxent.io.files import InputError


def random_doubles(size):
    doubles = np.random.default_rng(0).integers(0, 2**64, size, np.uint64).view(np.float64)
    return doubles[np.abs(doubles.view(np.int64) >> 52 & 2047) < 2046].tolist()


def read(tokens, **options):
    text = "".join(f"1 0:{token}\n" for token in tokens)
    return read_svmlight(io.BytesIO(text.encode()), **options)[0].data


def assert_read_as_float(tokens):
    expected = np.array([float(token) for token in tokens])
    wrong = np.flatnonzero(read(tokens).view(np.int64) != expected.view(np.int64))
    assert [tokens[place] for place in wrong[:5]] == []


@pytest.mark.parametrize("form", ["{!r}", "{:.16g}", "{:.17g}", "{:.18e}", "{:.30E}", "{:+.25f}"])
def test_usual_forms(form):
    rng = np.random.default_rng(1)
    moderate = rng.normal(size=10_000) * 10.0 ** rng.integers(-8, 20, 10_000)
    assert_read_as_float([form.format(x) for x in random_doubles(10_000) + moderate.tolist()])


def test_every_length_and_place_of_the_point():
    rng, tokens = random.Random(2), []
    for before in range(30):
        for after in range(not before, 30):
            for alphabet in "0123456789", "09", "0001", "9":
                whole, fraction = ("".join(rng.choices(alphabet, k=k)) for k in (before, after))
                tokens += [f"{whole}.{fraction}", f"-{whole}{fraction}"]
                tokens += [f"{whole}.{fraction}e{rng.randint(-360, 270)}"]
    assert_read_as_float(tokens)


def test_halfway_points_and_their_neighbours():
    rng = np.random.default_rng(3)
    short = rng.uniform(1, 2, 3000) * 2.0 ** rng.integers(48, 70, 3000)  # ties of few digits
    subnormal = rng.integers(0, 2**53, 200) * 5e-324
    tokens = []
    with localcontext(prec=1200):
        for x in [0.0, *random_doubles(1500), *short.tolist(), *subnormal.tolist()]:
            half = (Decimal(x) + Decimal(math.nextafter(x, math.inf))) / 2
            nudge = half.scaleb(-40)
            tokens += [str(half), str(half + nudge), str(half - nudge)]
            tokens += [f"{half:.{digits}e}" for digits in range(15, 21)]
    assert_read_as_float(tokens)


def test_extremes():
    tokens = "0 -0 -0.0 0e999999999999999999999 1e-99999999999999999999 5e-324 2e-324 3e-324 .5 5."
    tokens += " 2.2250738585072011e-308 2.2250738585072014e-308 1.7976931348623158e308 1e23 1.e+01"
    long = ["0." + "0" * 5000 + "1e5001", "1" + "0" * 5000 + "e-5000", "0" * 5000 + "7"]
    assert_read_as_float([*tokens.split(), *long, *(f"1e{k}" for k in range(-400, 309))])


def test_float32_is_the_double_rounded():
    tokens = ["0.1", "3.4028235e38", "-3.40282356e38", "1e-45", "1e-60", "16777217"]
    expected = np.array([float(token) for token in tokens]).astype(np.float32)
    assert read(tokens, dtype=np.float32).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("token", "dtype"),
    [("1.7976931348623159e308", "float64"), ("-1e999", "float64"), ("3.4028236e38", "float32")],
)
def test_overflow_is_refused(token, dtype):
    with pytest.raises(InputError, match=f"too large for {dtype}"):
        read([token], dtype=dtype)
