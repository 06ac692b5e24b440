#ifndef FV_SPLITMIX_H
#define FV_SPLITMIX_H
#include <stdint.h>

/* The finaliser of SplitMix64 (Steele, Lea and Flood 2014): a bijection that scrambles every bit. */
static inline uint64_t splitmix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ x >> 27) * 0x94D049BB133111EBull;
    return x ^ x >> 31;
}
#endif
