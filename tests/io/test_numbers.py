"""Numbers are printed as `repr` or C prints them."""

import numpy as np
import pytest

from fastmaxent.io.numbers import number_lines

RNG = np.random.default_rng(0)
POWERS = np.r_[2.0 ** np.arange(-1074, 1024), [float(f"1e{k}") for k in range(-323, 309)]]
CASES = {
    "any bits": RNG.integers(0, 2**64, 50_000, np.uint64).view(np.float64),
    "moderate": RNG.normal(size=30_000) * 10.0 ** RNG.integers(-7, 20, 30_000),
    "short": RNG.integers(-(10**5), 10**5, 30_000) / 10.0 ** RNG.integers(-18, 12, 30_000),
    "few bits": RNG.integers(1, 2**12, 30_000) * 2.0 ** RNG.integers(-70, 80, 30_000),
    "ties": RNG.integers(2**52, 2**53, 10_000) / 2.0 ** RNG.integers(-3, 6, 10_000),
    "float32": RNG.random(10_000, np.float32),
    "powers": np.r_[POWERS, np.nextafter(POWERS, 0), np.nextafter(POWERS, np.inf)],
    "subnormal": np.arange(3000) * 5e-324,
    "special": np.array([0, -0.0, np.inf, -np.inf, np.nan, -np.nan, np.finfo(float).max]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_shortest_digits(name):
    expected = [repr(number).removesuffix(".0") for number in CASES[name].tolist()]
    printed = number_lines(CASES[name], n_threads=3).decode().splitlines()
    assert [pair for pair in zip(printed, expected, strict=True) if pair[0] != pair[1]][:5] == []


@pytest.mark.parametrize("digits", [1, 6, 17])
@pytest.mark.parametrize("name", CASES)
def test_a_given_number_of_digits(name, digits):
    expected = [f"{number:.{digits}g}" for number in CASES[name].tolist()]
    printed = number_lines(CASES[name], digits=digits).decode().splitlines()
    assert [pair for pair in zip(printed, expected, strict=True) if pair[0] != pair[1]][:5] == []


def test_a_line_for_each_row():
    assert number_lines(np.array([[1, 0.5], [-2, 1e-7]]).T, "\t") == b"1\t-2\n0.5\t1e-07\n"
    assert (number_lines(np.empty((0, 3))), number_lines(np.empty((2, 0)))) == (b"", b"\n\n")
