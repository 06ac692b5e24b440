/* Counters that threads share without a lock. What a thread wrote before `advance` is seen by one that waited for it. */
#ifndef FV_TURNS_H
#define FV_TURNS_H
#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
static inline int64_t advance(int64_t *counter) { return InterlockedIncrement64(counter) - 1; }
static inline int64_t current(int64_t *counter) { return InterlockedOr64(counter, 0); }
static inline void give_way(int sleep) { sleep ? Sleep(1) : (void)SwitchToThread(); }
#else
#include <sched.h>
#include <time.h>
static inline int64_t advance(int64_t *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL); }
static inline int64_t current(int64_t *counter) { return __atomic_load_n(counter, __ATOMIC_ACQUIRE); }
static inline void give_way(int sleep) { sleep ? nanosleep(&(struct timespec){0, 200000}, 0) : sched_yield(); }
#endif

/* The wait is usually shorter than a sleeping thread takes to wake, unless there are more threads than cores. */
static inline void wait_for(int64_t *counter, int64_t least) {
    for (int polls = 0; current(counter) < least; polls += polls < 256) give_way(polls == 256);
}
#endif
