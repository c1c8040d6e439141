"""Powers of ten to 128 bits, which turn decimals into doubles and back.

A module that uses them calls `compute_powers` when it is imported.
"""

from libc.stdint cimport int64_t, uint64_t


cdef extern from * nogil:
    """
    enum { FM_LOWEST_POWER = -330, FM_HIGHEST_POWER = 324 };
    static __uint128_t fm_powers[FM_HIGHEST_POWER - FM_LOWEST_POWER + 1];
    static uint64_t fm_tens[20];
    """
    ctypedef unsigned long long uint128 "__uint128_t"
    enum:
        LOWEST_POWER "FM_LOWEST_POWER"
        HIGHEST_POWER "FM_HIGHEST_POWER"
    uint128 fm_powers[]
    uint64_t TENS "fm_tens"[]
    int leading_zeros "__builtin_clzll"(uint64_t bits)
    int trailing_zeros "__builtin_ctzll"(uint64_t bits)
    bint rarely "unlikely"(bint condition)


cdef inline void compute_powers():
    cdef int k
    cdef object five = 5, one = 1
    for k in range(20):
        TENS[k] = 10 * TENS[k - 1] if k else 1
    for k in range(LOWEST_POWER, HIGHEST_POWER + 1):
        # Factors of two do not change the leading bits.
        exact = five ** abs(k)
        size = exact.bit_length()
        bits = (exact << 128) >> size if k >= 0 else (one << size + 127) // exact
        high, low = divmod(bits, one << 64)
        fm_powers[k - LOWEST_POWER] = (<uint128><uint64_t>high << 64) | <uint64_t>low


cdef inline uint128 power_of_ten(int64_t k) noexcept nogil:
    """The leading 128 bits of 10**k, rounded down."""
    return fm_powers[k - LOWEST_POWER]


cdef inline int64_t binary_exponent(int64_t k) noexcept nogil:
    """floor(log2(10**k))"""
    return (k * 1741647) >> 19


cdef inline uint128 high_product(uint64_t a, uint128 b) noexcept nogil:
    """a * b // 2**64"""
    return <uint128>a * <uint64_t>(b >> 64) + ((<uint128>a * <uint64_t>b) >> 64)
