/* The float primitives in plain C, which compilers map to whatever vectors the baseline has.
 * The other sets define the same names; this file says what they mean. Addresses need no alignment. */
#include "isa.h"

#define FV_ISA FV_PORTABLE
#define FV_TABLE(name) name##_portable
#define FV_END_TARGET
#define VF_LANES 4
#define VF_REGISTERS 16

#ifdef __GNUC__
typedef float vf __attribute__((vector_size(16)));
#define VF_LANE(v, i) (v)[i]
#else
typedef struct { float lane[VF_LANES]; } vf;
#define VF_LANE(v, i) (v).lane[i]
#endif
#define VF_EACH(value) \
    vf result = {0};   \
    FV_UNROLL for (int i = 0; i < VF_LANES; i++) VF_LANE(result, i) = (value); \
    return result

FV_INLINE vf vf_set(float x) { VF_EACH(x); }
FV_INLINE vf vf_zero(void) { return vf_set(0); }
FV_INLINE vf vf_load(const float *from) { vf v; memcpy(&v, from, sizeof v); return v; }
FV_INLINE void vf_store(float *to, vf v) { memcpy(to, &v, sizeof v); }
#ifdef __GNUC__
#define VF_OPERATE(a, operator, b) return a operator b
#else
#define VF_OPERATE(a, operator, b) VF_EACH(VF_LANE(a, i) operator VF_LANE(b, i))
#endif
FV_INLINE vf vf_add(vf a, vf b) { VF_OPERATE(a, +, b); }
FV_INLINE vf vf_sub(vf a, vf b) { VF_OPERATE(a, -, b); }
FV_INLINE vf vf_mul(vf a, vf b) { VF_OPERATE(a, *, b); }
FV_INLINE vf vf_div(vf a, vf b) { VF_OPERATE(a, /, b); }
/* a * b + c */
FV_INLINE vf vf_fma(vf a, vf b, vf c) { return vf_add(vf_mul(a, b), c); }
FV_INLINE vf vf_min(vf a, vf b) { VF_EACH(VF_LANE(a, i) < VF_LANE(b, i) ? VF_LANE(a, i) : VF_LANE(b, i)); }
FV_INLINE vf vf_max(vf a, vf b) { VF_EACH(VF_LANE(a, i) > VF_LANE(b, i) ? VF_LANE(a, i) : VF_LANE(b, i)); }
FV_INLINE vf vf_abs(vf a) { VF_EACH(fabsf(VF_LANE(a, i))); }
FV_INLINE vf vf_copysign(vf size, vf sign) { VF_EACH(copysignf(VF_LANE(size, i), VF_LANE(sign, i))); }
/* 1 / sqrt(a), to at least 11 bits. */
FV_INLINE vf vf_rsqrt(vf a) { VF_EACH(1 / sqrtf(VF_LANE(a, i))); }
/* Lane i is bit i, as 1.0 or 0.0. */
FV_INLINE vf vf_from_bits(unsigned bits) { VF_EACH((float)(bits >> i & 1)); }
FV_INLINE float vf_sum(vf a) { return (VF_LANE(a, 0) + VF_LANE(a, 2)) + (VF_LANE(a, 1) + VF_LANE(a, 3)); }
/* Lane i is the sum of the lanes of v[i], for VF_LANES vectors. */
FV_INLINE vf vf_sums(const vf *v) { VF_EACH(vf_sum(v[i])); }
