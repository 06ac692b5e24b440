/* NEON with 8-bit dot products. */
#include "isa.h"

#define FV_ISA FV_NEONDOT
#define FV_TABLE(name) name##_neondot
#define FV_END_TARGET FV_POP_TARGET
#include "neon.h"

#ifdef __clang__
FV_BEGIN_TARGET("dotprod")
#else
FV_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif
