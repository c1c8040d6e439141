"""The functions of lanes.h: sums for eight classes, kept in registers."""

from core.simd cimport real


cdef extern from "serving/lanes.h" nogil:
    enum:
        TILE_ROWS "FM_TILE_ROWS"
    ctypedef struct Lanes "fm_lanes":
        pass
    void clear "fm_clear"(Lanes* sums)
    void store "fm_store"(double* out, const Lanes* sums)
    void fm_add_lanes_float(Lanes* sums, double scale, const float* x)
    void fm_add_lanes_double(Lanes* sums, double scale, const double* x)

cdef enum:
    LANES = 8


cdef inline void add_lanes(Lanes* sums, double scale, const real* x) noexcept nogil:
    if real is float:
        fm_add_lanes_float(sums, scale, x)
    else:
        fm_add_lanes_double(sums, scale, x)
