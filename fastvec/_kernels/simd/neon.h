/* The primitives of portable.h, on 64-bit Arm. */
#include "isa.h"
#include <arm_neon.h>

#ifndef FV_ISA
#define FV_ISA FV_NEON
#define FV_TABLE(name) name##_neon
#define FV_END_TARGET
#endif
#define VF_LANES 4
#define VF_REGISTERS 32

typedef float32x4_t vf;

FV_INLINE vf vf_set(float x) { return vdupq_n_f32(x); }
FV_INLINE vf vf_zero(void) { return vf_set(0); }
FV_INLINE vf vf_load(const float *from) { return vld1q_f32(from); }
FV_INLINE void vf_store(float *to, vf v) { vst1q_f32(to, v); }
FV_INLINE vf vf_add(vf a, vf b) { return vaddq_f32(a, b); }
FV_INLINE vf vf_sub(vf a, vf b) { return vsubq_f32(a, b); }
FV_INLINE vf vf_mul(vf a, vf b) { return vmulq_f32(a, b); }
FV_INLINE vf vf_div(vf a, vf b) { return vdivq_f32(a, b); }
FV_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
FV_INLINE vf vf_min(vf a, vf b) { return vminq_f32(a, b); }
FV_INLINE vf vf_max(vf a, vf b) { return vmaxq_f32(a, b); }
FV_INLINE vf vf_abs(vf a) { return vabsq_f32(a); }
FV_INLINE vf vf_copysign(vf size, vf sign) { return vbslq_f32(vdupq_n_u32(0x80000000u), sign, size); }
FV_INLINE float vf_sum(vf a) { return vaddvq_f32(a); }
FV_INLINE vf vf_sums(const vf *v) { return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3])); }

/* The estimate has 8 bits; one Newton step doubles them. */
FV_INLINE vf vf_rsqrt(vf a) {
    const vf estimate = vrsqrteq_f32(a);
    return vf_mul(estimate, vrsqrtsq_f32(vf_mul(a, estimate), estimate));
}

FV_INLINE vf vf_from_bits(unsigned bits) {
    static const uint32_t lane_bits[4] = {1, 2, 4, 8};
    return vbslq_f32(vtstq_u32(vdupq_n_u32(bits), vld1q_u32(lane_bits)), vf_set(1), vf_zero());
}
