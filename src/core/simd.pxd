"""The functions of simd.h, for float and double alike."""

ctypedef fused real:
    float
    double


cdef extern from "core/simd.h" nogil:
    void prefetch "fm_prefetch"(const void* address)
    double soft_threshold "fm_soft_threshold_double"(double x, double threshold)
    double log1p "fm_log1p"(double x)
    double dot_mixed "fm_dot_mixed"(const float* a, const double* b, Py_ssize_t n)
    double dot_widened "fm_dot_widened"(const float* a, const float* b, Py_ssize_t n)

    float fm_exp_float(float x)
    double fm_exp_double(double x)
    float fm_log_float(float x)
    double fm_log_double(double x)
    float fm_sum_float(const float* x, Py_ssize_t n)
    double fm_sum_double(const double* x, Py_ssize_t n)
    float fm_largest_float(const float* x, Py_ssize_t n)
    double fm_largest_double(const double* x, Py_ssize_t n)
    float fm_dot_float(const float* a, const float* b, Py_ssize_t n)
    double fm_dot_double(const double* a, const double* b, Py_ssize_t n)
    void fm_add_scaled_float(float* target, float scale, const float* x, Py_ssize_t n)
    void fm_add_scaled_double(double* target, double scale, const double* x, Py_ssize_t n)
    void fm_add_beyond_float(float* target, float scale, const float* x, float t, Py_ssize_t n)
    void fm_add_beyond_double(double* target, double scale, const double* x, double t, Py_ssize_t n)


cdef inline real exp(real x) noexcept nogil:
    if real is float:
        return fm_exp_float(x)
    else:
        return fm_exp_double(x)


cdef inline real log(real x) noexcept nogil:
    if real is float:
        return fm_log_float(x)
    else:
        return fm_log_double(x)


cdef inline real total(const real* x, Py_ssize_t n) noexcept nogil:
    if real is float:
        return fm_sum_float(x, n)
    else:
        return fm_sum_double(x, n)


cdef inline real largest(const real* x, Py_ssize_t n) noexcept nogil:
    if real is float:
        return fm_largest_float(x, n)
    else:
        return fm_largest_double(x, n)


cdef inline real dot(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    if real is float:
        return fm_dot_float(a, b, n)
    else:
        return fm_dot_double(a, b, n)


cdef inline void add_scaled(real* target, real scale, const real* x, Py_ssize_t n) noexcept nogil:
    if real is float:
        fm_add_scaled_float(target, scale, x, n)
    else:
        fm_add_scaled_double(target, scale, x, n)


cdef inline void add_beyond(
    real* target, real scale, const real* x, real threshold, Py_ssize_t n
) noexcept nogil:
    if real is float:
        fm_add_beyond_float(target, scale, x, threshold, n)
    else:
        fm_add_beyond_double(target, scale, x, threshold, n)
