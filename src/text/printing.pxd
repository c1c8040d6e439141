"""Prints numbers as Python's `repr` does, but for the ".0" of a whole one; or as C's `%g` does.

Each function returns the end of what it printed, and may spoil `OVERRUN` bytes beyond that.
"""

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memmove, strlen

from text.powers cimport (
    HIGHEST_POWER,
    TENS,
    binary_exponent,
    high_product,
    leading_zeros,
    power_of_ten,
    rarely,
    trailing_zeros,
    uint128,
)

cdef enum:
    LONGEST_NUMBER = 24
    OVERRUN = 8
    GROUP = 100000000  # eight digits, which fill a word


cdef inline uint64_t _spread(uint64_t group) noexcept nogil:
    """A digit in each byte, the first in the lowest: the group splits in fours, twos and ones."""
    cdef uint64_t word = group // 10000 | (group % 10000) << 32
    cdef uint64_t high = (word * 10486 >> 20) & 0x0000007F0000007FULL
    word = high | (word - 100 * high) << 16
    high = (word * 103 >> 10) & 0x000F000F000F000FULL
    return high | (word - 10 * high) << 8


cdef inline char* _print_group(char* out, uint64_t group, bint is_first) noexcept nogil:
    cdef uint64_t word = _spread(group)
    cdef int zeros = trailing_zeros(word | 1ULL << 56) >> 3 if is_first else 0
    word = (word | 0x3030303030303030ULL) >> 8 * zeros
    memcpy(out, &word, 8)
    return out + 8 - zeros


cdef inline char* print_unsigned(char* out, uint64_t number) noexcept nogil:
    if number < GROUP:
        return _print_group(out, number, True)
    cdef uint64_t high = number // GROUP, top = high // GROUP
    out = _print_group(out, top, True) if top else out
    out = _print_group(out, high % GROUP, top == 0)
    return _print_group(out, number % GROUP, False)


cdef inline char* print_integer(char* out, int64_t number) noexcept nogil:
    out[0] = c"-"
    return print_unsigned(out + (number < 0), -<uint64_t>number if number < 0 else <uint64_t>number)


cdef inline char* print_double(char* out, double number) noexcept nogil:
    return print_rounded(out, number, 0)


cdef inline char* print_rounded(char* out, double number, int precision) noexcept nogil:
    """To a `precision` of 1 to 17 significant digits, or with 0, as many as tell doubles apart."""
    cdef int most_whole = precision if precision else 16  # digits before the point
    cdef uint64_t bits
    cdef int64_t exponent
    cdef double size = fabs(number)
    memcpy(&bits, &number, 8)
    out[0] = c"-"
    out += (bits >> 63) & (number == number)
    if size < TENS[most_whole] and size == <int64_t>size:
        return print_unsigned(out, <int64_t>size)
    if rarely(bits << 1 >> 53 == 2047):
        memcpy(out, <const char*>b"inf" if number == number else <const char*>b"nan", 3)
        return out + 3
    bits = bits << 1 >> 1
    cdef uint64_t digits = (
        _rounded(bits, precision, &exponent) if precision else _shortest(bits, &exponent)
    )
    if rarely(digits == 0):
        return _print_exactly(out, size, precision)
    if digits % 10 == 0:
        digits = _without_zeros(digits, &exponent, 8, GROUP)
        digits = _without_zeros(digits, &exponent, 8, GROUP)
        digits = _without_zeros(digits, &exponent, 4, 10000)
        digits = _without_zeros(digits, &exponent, 2, 100)
        digits = _without_zeros(digits, &exponent, 1, 10)
    return _print_decimal(out, digits, exponent, most_whole)


cdef inline uint64_t _rounded(uint64_t bits, int precision, int64_t* exponent) noexcept nogil:
    """The leading digits of a positive double, rounded to the nearest, or 0 if in doubt.

    The product is short of the true one by less than 2 in its last place, which changes the
    rounding only next to a halfway point.
    """
    cdef int64_t twos = <int64_t>(bits >> 52) - 1023
    cdef int64_t k = precision - 1 - (twos * 78913 >> 18)  # floor(twos * log10(2)) may be 1 short
    if rarely(twos == -1023 or k > HIGHEST_POWER):
        return 0
    cdef uint64_t leading = bits << 11 | 1ULL << 63
    cdef uint128 product = high_product(leading, power_of_ten(k))
    cdef int shift = 126 - twos - binary_exponent(k)
    if product >> shift >= TENS[precision]:
        k -= 1
        product, shift = high_product(leading, power_of_ten(k)), 126 - twos - binary_exponent(k)
    if rarely(shift > 127):
        return 0
    cdef uint128 half = <uint128>1 << (shift - 1)
    if rarely(half - (product & (2 * half - 1)) <= 2):
        return 0
    exponent[0] = -k
    return (<uint64_t>(product >> (shift - 1)) + 1) >> 1


cdef inline char* _print_exactly(char* out, double size, int precision) noexcept with gil:
    cdef char* text = PyOS_double_to_string(size, c"g", precision, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length


cdef inline uint64_t _without_zeros(
    uint64_t digits, int64_t* exponent, int count, uint64_t power
) noexcept nogil:
    if digits % power:
        return digits
    exponent[0] += count
    return digits // power


cdef inline uint64_t _shortest(uint64_t bits, int64_t* exponent) noexcept nogil:
    """The fewest digits that read back as this positive double, by Giulietti's Schubfach method.

    The interval that rounds to the double holds at most one multiple of 10**(k + 1), which would
    be the shortest, and at least one of 10**k. Sizes are in quarters of 10**k.
    """
    cdef uint64_t fraction = bits & ((1ULL << 52) - 1)
    cdef int64_t biased = bits >> 52, twos = max(biased, 1) - 1075
    cdef uint64_t quarters = 4 * (fraction | <uint64_t>(biased > 0) << 52), is_open = fraction & 1
    cdef bint lopsided = fraction == 0 and biased > 1  # the double below is half as far away
    cdef int64_t k = (twos * 1262611 - lopsided * 524031) >> 22  # floor(log10(interval's width))
    cdef int shift = twos + binary_exponent(-k) + 1
    cdef uint128 scale = power_of_ten(-k) + 1
    cdef uint64_t lower = _scaled((quarters - 2 + lopsided) << shift, scale) + is_open
    cdef uint64_t upper = _scaled((quarters + 2) << shift, scale) - is_open
    cdef uint64_t middle = _scaled(quarters << shift, scale)

    cdef uint64_t digits = middle // 40
    cdef bint below_fits = lower <= 40 * digits, above_fits = 40 * digits + 40 <= upper
    if below_fits != above_fits:
        exponent[0] = k + 1
        return digits + above_fits
    exponent[0], digits = k, middle // 4
    below_fits, above_fits = lower <= 4 * digits, 4 * digits + 4 <= upper
    if below_fits != above_fits:
        return digits + above_fits
    return digits + (middle % 4 + digits % 2 > 2)  # the nearer, or else the even one


cdef inline uint64_t _scaled(uint64_t number, uint128 scale) noexcept nogil:
    """number * scale / 2**128, made odd if it is not whole, so that comparisons stay exact."""
    cdef uint128 product = high_product(number, scale)
    return <uint64_t>(product >> 64) | (<uint64_t>product > 1)


cdef inline char* _print_decimal(
    char* out, uint64_t digits, int64_t exponent, int most_whole
) noexcept nogil:
    """digits * 10**exponent"""
    cdef int count = (64 - leading_zeros(digits)) * 1233 >> 12  # 1233 / 4096 is log10(2)
    count += digits >= TENS[count]
    cdef int64_t point = count + exponent
    if rarely(exponent >= 0) and point <= most_whole:  # rounding made it whole
        return print_unsigned(out, digits * TENS[exponent])
    if -4 < point <= 0:
        memcpy(out, b"0.000", 5)
        return print_unsigned(out + 2 - point, digits)
    cdef char* end = print_unsigned(out + 1, digits)
    if 1 < point <= most_whole:
        memmove(out, out + 1, point)
        out[point] = c"."
        return end
    out[0], out[1] = out[1], c"."
    if point == 1:
        return end
    end -= count == 1
    memcpy(end, <const char*>b"e+0" if point > 0 else <const char*>b"e-0", 3)
    exponent = point - 1 if point > 0 else 1 - point
    return print_unsigned(end + 2 + (exponent < 10), exponent)
