"""Reads decimal numbers, and rounds them to the doubles that Python's `float` gives.

Digits are read eight at a time, as little-endian words, so `READ_AHEAD` bytes must follow the text.
"""

from cpython.conversion cimport PyOS_string_to_double
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from text.powers cimport (
    HIGHEST_POWER,
    LOWEST_POWER,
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
    READ_AHEAD = 32
    MOST_DIGITS = 19  # that always fit in 64 bits


cdef struct Decimal:  # digits * 10**exponent
    uint64_t digits
    int64_t exponent
    bint negative
    bint truncated  # digits other than 0 were left off


cdef inline bint is_digit(char character) noexcept nogil:
    return <uint8_t>(character - c"0") < 10


cdef inline uint64_t _word(const char* text) noexcept nogil:
    """Eight characters, in which each digit has become its value."""
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word ^ 0x3030303030303030ULL


cdef inline uint64_t _others(uint64_t word) noexcept nogil:
    """The lowest bit that is set, if any, is the top bit of the first byte above 9."""
    return ((word + 0x7676767676767676ULL) | word) & 0x8080808080808080ULL


cdef inline int _count_digits(uint64_t word) noexcept nogil:
    return (trailing_zeros(_others(word) >> 7 | 1ULL << 63) + 1) >> 3


cdef inline uint64_t _extended(uint64_t number, uint64_t word, int count) noexcept nogil:
    """`number` followed by the word's first `count` digits, which join in twos, fours and eight."""
    word = word << (32 - 4 * count) << (32 - 4 * count)  # one shift cannot go as far as 64
    word = (word * (1 + (10ULL << 8)) >> 8) & 0x00FF00FF00FF00FFULL
    word = (word * (1 + (100ULL << 16)) >> 16) & 0x0000FFFF0000FFFFULL
    return number * TENS[count] + (word * (1 + (10000ULL << 32)) >> 32)


cdef inline const char* read_digits(const char* text, uint64_t* number) noexcept nogil:
    """Append a run of digits to `number`, which is lost past `MOST_DIGITS`, and return its end."""
    cdef uint64_t first = _word(text), second, third
    cdef int count, more
    if _others(first):
        count = trailing_zeros(_others(first)) >> 3
        number[0] = _extended(number[0], first, count)
        return text + count
    # No branch tells 15 digits from 16 or 17, for files mix them at random.
    second, third = _word(text + 8), _word(text + 16)
    count = _count_digits(second)
    more = _count_digits(third) & -(count >> 3)
    number[0] = _extended(_extended(_extended(number[0], first, 8), second, count), third, more)
    text += 8 + count + more
    if rarely(more == 8):
        while is_digit(text[0]):
            text += 1
    return text


cdef inline const char* read_decimal(const char* text, Decimal* number) noexcept nogil:
    """Return the end of the number at `text`, or NULL if there is none."""
    number.negative = text[0] == c"-"
    text += number.negative | (text[0] == c"+")
    cdef const char* start = text
    cdef const char* fraction
    number.digits, number.exponent, number.truncated = 0, 0, False
    if is_digit(text[0]) and not is_digit(text[1]):
        number.digits = text[0] - c"0"
        text += 1
    else:
        text = read_digits(text, &number.digits)
    cdef Py_ssize_t count = text - start
    if text[0] == c".":
        fraction = text + 1
        text = read_digits(fraction, &number.digits)
        number.exponent = fraction - text
        count += text - fraction
    if rarely(count == 0):
        return NULL
    if rarely(count > MOST_DIGITS + (start[0] == c"0")):
        _keep_leading_digits(start, text, number)
    return _read_exponent(text + 1, number) if (text[0] | 32) == c"e" else text


cdef inline void _keep_leading_digits(
    const char* text, const char* end, Decimal* number
) noexcept nogil:
    number.digits = 0
    while text < end:
        if text[0] == c".":
            pass
        elif number.digits < TENS[MOST_DIGITS - 1]:
            number.digits = 10 * number.digits + (text[0] - c"0")
        else:
            number.exponent += 1
            number.truncated |= text[0] != c"0"
        text += 1


cdef inline const char* _read_exponent(const char* text, Decimal* number) noexcept nogil:
    cdef bint negative = text[0] == c"-"
    cdef int64_t exponent = 0
    text += negative | (text[0] == c"+")
    if not is_digit(text[0]):
        return NULL
    while is_digit(text[0]):
        exponent = min(10 * exponent + (text[0] - c"0"), 1LL << 40)
        text += 1
    number.exponent += -exponent if negative else exponent
    return text


cdef inline double to_double(const Decimal* number, const char* text) noexcept nogil:
    """The nearest double to `number`, which was read at `text`; infinite if it is too large."""
    cdef uint64_t bits
    cdef double value
    if (number.exponent == 0 and not number.truncated) or number.digits == 0:
        value = <double>number.digits
        memcpy(&bits, &value, 8)
    else:
        bits = _nearest(number.digits, number.exponent)
        if rarely(number.truncated) and bits != _nearest(number.digits + 1, number.exponent):
            bits = 0
        if rarely(bits == 0):
            return _exactly(text)
    bits |= <uint64_t>number.negative << 63
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t _nearest(uint64_t digits, int64_t exponent) noexcept nogil:
    """The bits of the nearest normal double, by Eisel and Lemire's method, or 0 if in doubt.

    The product is short of the true one by less than 2 in its last place, which changes the
    rounding only next to a halfway point.
    """
    if rarely(not LOWEST_POWER <= exponent <= HIGHEST_POWER):
        return 0
    cdef int shift = leading_zeros(digits)
    cdef uint128 product = high_product(digits << shift, power_of_ten(exponent))
    cdef uint64_t high = <uint64_t>(product >> 64), low = <uint64_t>product
    cdef int carry = high >> 63
    cdef uint64_t half = 512ULL << carry
    if rarely(low + 1 <= 1) and ((high + (low & 1)) & (2 * half - 1)) == half:
        return 0
    cdef int64_t biased = 1023 + 63 + binary_exponent(exponent) - shift + carry
    if rarely(not 1 <= biased <= 2046):
        return 0
    # The leading bit of the 53 adds one to the exponent, or two if rounding overflows.
    return (<uint64_t>(biased - 1) << 52) + (((high >> (9 + carry)) + 1) >> 1)


cdef inline double _exactly(const char* text) noexcept with gil:
    cdef char* end
    return PyOS_string_to_double(text, &end, NULL)


cdef inline bint to_integer(const Decimal* number, int64_t* integer) noexcept nogil:
    """Whether the number is exactly a 64-bit integer."""
    cdef uint128 size = number.digits
    if size and number.exponent:
        if not -MOST_DIGITS <= number.exponent <= MOST_DIGITS:
            return False
        if number.exponent > 0:
            size *= TENS[number.exponent]
        elif number.digits % TENS[-number.exponent]:
            return False
        else:
            size = number.digits // TENS[-number.exponent]
    integer[0] = <int64_t>(-size if number.negative else size)
    return not number.truncated and size <= <uint128>INT64_MAX + number.negative
