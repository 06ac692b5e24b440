/* What GloVe's threads need beyond turns.h: they take whichever lane is ready, and wait for none in particular. */
#ifndef FV_GLOVE_LANES_H
#define FV_GLOVE_LANES_H
#include "turns.h"

#ifdef _WIN32
static inline int replace(int64_t *counter, int64_t old, int64_t value) {
    return InterlockedCompareExchange64(counter, value, old) == old;
}
static inline void nap(long microseconds) { Sleep(microseconds / 1000); }
#else
static inline int replace(int64_t *counter, int64_t old, int64_t value) {
    return __atomic_compare_exchange_n(counter, &old, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
static inline void nap(long microseconds) { nanosleep(&(struct timespec){0, 1000 * microseconds}, 0); }
#endif

/* Wait the longer, the more often no work was found: up to 3 ms, so that idle threads cost next to nothing. */
enum { EAGER_POLLS = 32, MAX_POLLS = EAGER_POLLS + 7 };
static inline void back_off(int polls) { polls < EAGER_POLLS ? give_way(0) : nap(25L << (polls - EAGER_POLLS)); }
#endif
