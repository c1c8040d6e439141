/* Eight doubles in as few vector registers as hold them. */
#ifndef FASTMAXENT_LANES_H
#define FASTMAXENT_LANES_H

#include "core/simd.h"

/* Eight registers of sums hide the latency of a multiply-add. */
#if defined(__AVX512F__)
#define FM_PARTS 1
#elif defined(__AVX__)
#define FM_PARTS 2
#else
#define FM_PARTS 4
#endif
#define FM_TILE_ROWS (8 / FM_PARTS)
#define FM_PART_SIZE (8 / FM_PARTS)
#define FM_EACH(k, n) FM_PRAGMA(GCC unroll 8) for (int k = 0; k < (n); k++)

typedef FM_VECTOR(double, FM_PART_SIZE) fm_part;
typedef struct { fm_part parts[FM_PARTS]; } fm_lanes;

FM_INLINE void fm_clear(fm_lanes *sums) { FM_EACH(k, FM_PARTS) sums->parts[k] = (fm_part){0}; }

FM_INLINE void fm_store(double *out, const fm_lanes *sums) {
    FM_EACH(k, FM_PARTS) {
        fm_part part = sums->parts[k];
        memcpy(out + k * FM_PART_SIZE, &part, sizeof part);
    }
}

/* sums += scale * x[:8] */
#define FM_ADD_LANES(T)                                                                    \
    FM_INLINE void fm_add_lanes_##T(fm_lanes *sums, double scale, const T *x) {            \
        FM_EACH(k, FM_PARTS) {                                                             \
            FM_VECTOR(T, FM_PART_SIZE) loaded;                                             \
            memcpy(&loaded, x + k * FM_PART_SIZE, sizeof loaded);                          \
            sums->parts[k] += scale * __builtin_convertvector(loaded, fm_part);            \
        }                                                                                  \
    }

FM_ADD_LANES(float)
FM_ADD_LANES(double)

#endif
