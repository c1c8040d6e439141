"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define FM_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define FM_HAS(feature) 0
    #endif
    #define FM_V3 (FM_HAS("avx2") && FM_HAS("fma") && FM_HAS("bmi") && FM_HAS("bmi2"))
    #define FM_V4 (FM_V3 && FM_HAS("avx512f") && FM_HAS("avx512bw") && FM_HAS("avx512cd") \
                   && FM_HAS("avx512dq") && FM_HAS("avx512vl"))
    """
    bint FM_V3
    bint FM_V4


def instruction_sets():
    """Their names, the fastest last."""
    supported = {"baseline": True, "x86-64-v3": FM_V3, "x86-64-v4": FM_V4}
    return [name for name in supported if supported[name]]
