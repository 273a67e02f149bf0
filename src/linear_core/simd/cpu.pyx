"""What the processor can run. Only the baseline variant of this module is imported."""

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #include <intrin.h>
    static int has_avx2(void) {
        int basic[4], extended[4];
        const int fma_and_xsave = 1 << 12 | 1 << 27, avx2_and_bmi = 1 << 3 | 1 << 5 | 1 << 8;
        __cpuid(basic, 1);
        __cpuidex(extended, 7, 0);
        return (basic[2] & fma_and_xsave) == fma_and_xsave && (_xgetbv(0) & 6) == 6
            && (extended[1] & avx2_and_bmi) == avx2_and_bmi;
    }
    #elif defined(__x86_64__)
    static int has_avx2(void) {
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
            && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    }
    #else
    static int has_avx2(void) { return 0; }
    #endif
    """
    bint has_avx2()


def runs_avx2():
    return has_avx2()
