/* Vector maths. Every function is branch-free, so that a loop calling it is vectorised
 * for whichever instruction set is being built. */
#ifndef FASTMAXENT_SIMD_H
#define FASTMAXENT_SIMD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FM_INLINE static inline __attribute__((always_inline))
#define FM_PRAGMA(text) _Pragma(#text)
#define FM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define fm_prefetch(address) __builtin_prefetch(address)

FM_INLINE uint64_t fm_bits(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }
FM_INLINE double fm_double(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
FM_INLINE uint32_t fm_bitsf(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }
FM_INLINE float fm_float(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }

/* exp(x) = 2^k exp(r) with |r| <= log(2) / 2, for x <= 709; zero where it would be subnormal.
 * Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits. */
FM_INLINE double fm_exp_double(double x) {
    double shifted = x * 1.4426950408889634 + 0x1.8p52, k = shifted - 0x1.8p52;
    double r = (x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    double r2 = r * r, r4 = r2 * r2;
    double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    double high = (1. / 3628800 + r * (1. / 39916800))
                  + r2 * (1. / 479001600 + r * (1. / 6227020800));
    double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return x < -708 ? 0 : series * fm_double((fm_bits(shifted) + 1023) << 52);
}

FM_INLINE float fm_exp_float(float x) {
    float shifted = x * 1.44269504f + 0x1.8p23f, k = shifted - 0x1.8p23f;
    float r = (x - k * 0x1.62e4p-1f) - k * 0x1.7f7d1cp-20f, r2 = r * r;
    float tail = (1.f / 2 + r * (1.f / 6)) + r2 * (1.f / 24 + r * (1.f / 120) + r2 * (1.f / 720));
    float series = (1 + r) + r2 * tail;
    return x < -87 ? 0 : series * fm_float((fm_bitsf(shifted) + 127) << 23);
}

/* log(x) = k log(2) + 2 atanh((m - 1) / (m + 1)) with m in [sqrt(1/2), sqrt(2)), for x >= 0.
 * Zero gives a finite number, so x log(x) needs no special case. */
FM_INLINE double fm_log_double(double x) {
    uint64_t exponent = (fm_bits(x) + (fm_bits(1) - fm_bits(0.7071067811865476))) >> 52;
    double k = fm_double(fm_bits(0x1p52) | exponent) - (0x1p52 + 1023);
    double m = fm_double(fm_bits(x) - ((exponent - 1023) << 52));
    double s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    double low = (2. / 3 + s2 * (2. / 5)) + s4 * (2. / 7 + s2 * (2. / 9));
    double high = (2. / 11 + s2 * (2. / 13)) + s4 * (2. / 15 + s2 * (2. / 17)) + s8 * (2. / 19);
    return k * 0.6931471805599453 + (2 * s + s * s2 * (low + s8 * high));
}

FM_INLINE float fm_log_float(float x) {
    int32_t k = (int32_t)(fm_bitsf(x) - fm_bitsf(0.70710678f)) >> 23;
    float m = fm_float(fm_bitsf(x) - ((uint32_t)k << 23));
    float s = (m - 1) / (m + 1), s2 = s * s;
    return k * 0.69314718f + s * ((2 + s2 * (2.f / 3)) + s2 * s2 * (2.f / 5 + s2 * (2.f / 7)));
}

/* For x >= 0. The second term gives back what rounding 1 + x lost. */
FM_INLINE double fm_log1p(double x) {
    double sum = 1 + x;
    return fm_log_double(sum) + (x - (sum - 1)) * FM_MAX(2 - sum, 0);
}

/* Reductions name their vectors, since a compiler may not reorder a sum by itself, and told that it
 * may, it adds the last lanes one by one: on a row of 20 classes, that is most of the time. */
#ifdef __AVX__
#define FM_BYTES 32
#else
#define FM_BYTES 16
#endif
#define FM_VECTOR(T, lanes) T __attribute__((vector_size((lanes) * sizeof(T))))

/* Returns the sum of term(i), in type T. `lanes(i)` is a vector of the terms from i on. */
#define FM_SUM(T, term, lanes)                                                             \
    enum { L = FM_BYTES / sizeof(T) };                                                     \
    typedef FM_VECTOR(T, L) V;                                                             \
    V a_ = {0}, b_ = {0}, c_ = {0}, d_ = {0};                                              \
    ptrdiff_t i = 0;                                                                       \
    if (n >= 4 * L) {                                                                      \
        for (; i + 4 * L <= n; i += 4 * L) {                                               \
            a_ += lanes(i), b_ += lanes(i + L);                                            \
            c_ += lanes(i + 2 * L), d_ += lanes(i + 3 * L);                                \
        }                                                                                  \
        a_ = (a_ + b_) + (c_ + d_);                                                        \
    }                                                                                      \
    for (; i + L <= n; i += L) a_ += lanes(i);                                             \
    T parts[L], rest = 0;                                                                  \
    for (int k = 0; k < L; k++) parts[k] = a_[k];                                          \
    FM_FOLD(parts[k] += parts[k + half])                                                   \
    for (int k = 0; k < L - 1 && i + k < n; k++) rest += term(i + k);                      \
    return parts[0] + rest;

/* Combines L `parts` in a tree. */
#define FM_FOLD(combine)                                                                   \
    FM_PRAGMA(GCC unroll 4) for (int half = L / 2; half; half /= 2)                        \
        FM_PRAGMA(GCC unroll 4) for (int k = 0; k < half; k++) combine;

#define FM_LOAD(x, i)                                                                      \
    ({ FM_VECTOR(__typeof__(*(x) + 0), L) loaded; memcpy(&loaded, (x) + (i), sizeof loaded); \
       __builtin_convertvector(loaded, V); })
#define FM_ITEM(i) x[i]
#define FM_ITEMS(i) FM_LOAD(x, i)
#define FM_PRODUCT(i) (__typeof__(rest))a[i] * b[i]
#define FM_PRODUCTS(i) FM_LOAD(a, i) * FM_LOAD(b, i)

#define FM_REDUCTIONS(T)                                                                   \
    FM_INLINE T fm_sum_##T(const T *x, ptrdiff_t n) { FM_SUM(T, FM_ITEM, FM_ITEMS) }       \
    FM_INLINE T fm_largest_##T(const T *x, ptrdiff_t n) {                                  \
        enum { L = FM_BYTES / sizeof(T) };                                                 \
        T parts[L];                                                                        \
        ptrdiff_t i = 0;                                                                   \
        for (int k = 0; k < L; k++) parts[k] = x[0];                                       \
        for (; i + L <= n; i += L) {                                                       \
            FM_PRAGMA(omp simd)                                                            \
            for (int k = 0; k < L; k++) parts[k] = FM_MAX(x[i + k], parts[k]);             \
        }                                                                                  \
        FM_FOLD(parts[k] = FM_MAX(parts[k + half], parts[k]))                              \
        for (int k = 0; k < L - 1 && i + k < n; k++) parts[0] = FM_MAX(x[i + k], parts[0]); \
        return parts[0];                                                                   \
    }

/* The dot product of an A vector and a B vector, summed in T. */
#define FM_DOT(name, T, A, B)                                                              \
    FM_INLINE T name(const A *a, const B *b, ptrdiff_t n) { FM_SUM(T, FM_PRODUCT, FM_PRODUCTS) }

/* target += scale * x, or scale * soft_threshold(x), for arrays that do not overlap. */
#define FM_ADD_SCALED(T)                                                                   \
    FM_INLINE void fm_add_scaled_##T(T *target, T scale, const T *x, ptrdiff_t n) {        \
        FM_PRAGMA(omp simd)                                                                \
        for (ptrdiff_t i = 0; i < n; i++) target[i] += scale * x[i];                       \
    }                                                                                      \
    FM_INLINE T fm_soft_threshold_##T(T x, T threshold) {                                  \
        T raised = FM_MAX(x, -threshold);                                                  \
        return x - (raised < threshold ? raised : threshold);                              \
    }                                                                                      \
    FM_INLINE void fm_add_beyond_##T(T *target, T scale, const T *x, T threshold, ptrdiff_t n) { \
        FM_PRAGMA(omp simd)                                                                \
        for (ptrdiff_t i = 0; i < n; i++)                                                  \
            target[i] += scale * fm_soft_threshold_##T(x[i], threshold);                   \
    }

FM_REDUCTIONS(float)
FM_REDUCTIONS(double)
FM_DOT(fm_dot_float, float, float, float)
FM_DOT(fm_dot_double, double, double, double)
FM_DOT(fm_dot_mixed, double, float, double)
FM_DOT(fm_dot_widened, double, float, float)
FM_ADD_SCALED(float)
FM_ADD_SCALED(double)

#endif
