/* fv_cpu_has(isa): whether this CPU and its operating system run an instruction set. Part of isa.h. */

#if FV_X86 && defined(_MSC_VER)
#include <intrin.h>
static inline int fv_cpu_has(int isa) {
    int basic[4], extended[4];
    __cpuid(basic, 0);
    if (basic[0] < 7) return isa == FV_PORTABLE;
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    const unsigned long long saved_state = basic[2] >> 27 & 1 ? _xgetbv(0) : 0;
    const unsigned avx512_bits = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31; /* F, DQ, BW, VL */
    const int avx2 = (saved_state & 6) == 6 && (basic[2] >> 12 & 1) && (extended[1] >> 5 & 1);
    const int avx512 = avx2 && (saved_state & 0xE0) == 0xE0 && (extended[1] & avx512_bits) == avx512_bits;
    if (isa == FV_AVX512VNNI) return avx512 && (extended[2] >> 11 & 1);
    return isa == FV_AVX512 ? avx512 : isa == FV_AVX2 ? avx2 : isa == FV_PORTABLE;
}

#elif FV_X86
static inline int fv_cpu_has(int isa) {
    __builtin_cpu_init();
    const int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const int avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (isa == FV_AVX512VNNI) return avx512 && __builtin_cpu_supports("avx512vnni");
    return isa == FV_AVX512 ? avx512 : isa == FV_AVX2 ? avx2 : isa == FV_PORTABLE;
}

#elif FV_ARM
#if defined(__linux__)
#include <sys/auxv.h>
#define FV_HAS_DOT_PRODUCT (getauxval(AT_HWCAP) >> 20 & 1) /* HWCAP_ASIMDDP */
#elif defined(__APPLE__)
#define FV_HAS_DOT_PRODUCT 1
#else
#define FV_HAS_DOT_PRODUCT 0
#endif
static inline int fv_cpu_has(int isa) {
    return isa == FV_NEONDOT ? (int)FV_HAS_DOT_PRODUCT : isa == FV_NEON || isa == FV_PORTABLE;
}

#else
static inline int fv_cpu_has(int isa) { return isa == FV_PORTABLE; }
#endif
