/* AVX-512 with 8-bit dot products. */
#include "isa.h"

#define FV_ISA FV_AVX512VNNI
#define FV_TABLE(name) name##_avx512vnni
#define FV_AVX512_FEATURES "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,avx512vnni"
#include "avx512.h"
