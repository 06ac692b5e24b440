/* The primitives of portable.h, on AVX2 with FMA. */
#include "isa.h"
#include <immintrin.h>

FV_BEGIN_TARGET("avx2,fma")
#define FV_ISA FV_AVX2
#define FV_TABLE(name) name##_avx2
#define FV_END_TARGET FV_POP_TARGET
#define VF_LANES 8
#define VF_REGISTERS 16

typedef __m256 vf;

FV_INLINE vf vf_set(float x) { return _mm256_set1_ps(x); }
FV_INLINE vf vf_zero(void) { return _mm256_setzero_ps(); }
FV_INLINE vf vf_load(const float *from) { return _mm256_loadu_ps(from); }
FV_INLINE void vf_store(float *to, vf v) { _mm256_storeu_ps(to, v); }
FV_INLINE vf vf_add(vf a, vf b) { return _mm256_add_ps(a, b); }
FV_INLINE vf vf_sub(vf a, vf b) { return _mm256_sub_ps(a, b); }
FV_INLINE vf vf_mul(vf a, vf b) { return _mm256_mul_ps(a, b); }
FV_INLINE vf vf_div(vf a, vf b) { return _mm256_div_ps(a, b); }
FV_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
FV_INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
FV_INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
FV_INLINE vf vf_abs(vf a) { return _mm256_andnot_ps(vf_set(-0.0f), a); }
FV_INLINE vf vf_copysign(vf size, vf sign) { return _mm256_or_ps(vf_abs(size), _mm256_and_ps(vf_set(-0.0f), sign)); }
FV_INLINE vf vf_rsqrt(vf a) { return _mm256_rsqrt_ps(a); }

FV_INLINE vf vf_from_bits(unsigned bits) {
    const __m256i lane_bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    const __m256i set = _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)bits), lane_bits), lane_bits);
    return _mm256_and_ps(_mm256_castsi256_ps(set), vf_set(1));
}

FV_INLINE float vf_sum(vf a) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

/* In each 128-bit half, lane i is that half's sum of v[i]. */
FV_INLINE vf vf_fold4(const vf *v) {
    const vf a = vf_add(_mm256_unpacklo_ps(v[0], v[1]), _mm256_unpackhi_ps(v[0], v[1]));
    const vf b = vf_add(_mm256_unpacklo_ps(v[2], v[3]), _mm256_unpackhi_ps(v[2], v[3]));
    return vf_add(_mm256_shuffle_ps(a, b, 0x44), _mm256_shuffle_ps(a, b, 0xEE));
}

FV_INLINE vf vf_sums(const vf *v) {
    const vf a = vf_fold4(v), b = vf_fold4(v + 4);
    return vf_add(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}
