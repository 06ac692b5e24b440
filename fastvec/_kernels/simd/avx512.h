/* The primitives of portable.h, on AVX-512. */
#include "isa.h"
#include <immintrin.h>

#ifndef FV_ISA
#define FV_ISA FV_AVX512
#define FV_TABLE(name) name##_avx512
#define FV_AVX512_FEATURES "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl"
#endif
FV_BEGIN_TARGET(FV_AVX512_FEATURES)
#define FV_END_TARGET FV_POP_TARGET
#define VF_LANES 16
#define VF_REGISTERS 32

typedef __m512 vf;

FV_INLINE vf vf_set(float x) { return _mm512_set1_ps(x); }
FV_INLINE vf vf_zero(void) { return _mm512_setzero_ps(); }
FV_INLINE vf vf_load(const float *from) { return _mm512_loadu_ps(from); }
FV_INLINE void vf_store(float *to, vf v) { _mm512_storeu_ps(to, v); }
FV_INLINE vf vf_add(vf a, vf b) { return _mm512_add_ps(a, b); }
FV_INLINE vf vf_sub(vf a, vf b) { return _mm512_sub_ps(a, b); }
FV_INLINE vf vf_mul(vf a, vf b) { return _mm512_mul_ps(a, b); }
FV_INLINE vf vf_div(vf a, vf b) { return _mm512_div_ps(a, b); }
FV_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
FV_INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
FV_INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
FV_INLINE vf vf_abs(vf a) { return _mm512_andnot_ps(vf_set(-0.0f), a); }
FV_INLINE vf vf_copysign(vf size, vf sign) { return _mm512_or_ps(vf_abs(size), _mm512_and_ps(vf_set(-0.0f), sign)); }
FV_INLINE vf vf_rsqrt(vf a) { return _mm512_rsqrt14_ps(a); }
FV_INLINE vf vf_from_bits(unsigned bits) { return _mm512_maskz_mov_ps((__mmask16)bits, vf_set(1)); }
FV_INLINE float vf_sum(vf a) { return _mm512_reduce_add_ps(a); }

/* In each 128-bit quarter, lane i is that quarter's sum of v[i]. */
FV_INLINE vf vf_fold4(const vf *v) {
    const vf a = vf_add(_mm512_unpacklo_ps(v[0], v[1]), _mm512_unpackhi_ps(v[0], v[1]));
    const vf b = vf_add(_mm512_unpacklo_ps(v[2], v[3]), _mm512_unpackhi_ps(v[2], v[3]));
    return vf_add(_mm512_shuffle_ps(a, b, 0x44), _mm512_shuffle_ps(a, b, 0xEE));
}

/* The sums of neighbouring quarters: those of a, then those of b. */
FV_INLINE vf vf_fold_quarters(vf a, vf b) {
    return vf_add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xDD));
}

FV_INLINE vf vf_sums(const vf *v) {
    return vf_fold_quarters(vf_fold_quarters(vf_fold4(v), vf_fold4(v + 4)),
                            vf_fold_quarters(vf_fold4(v + 8), vf_fold4(v + 12)));
}
