/* Numbers that threads change together without a lock, and counts that many threads add to. */
#ifndef FV_SHARING_H
#define FV_SHARING_H
#include "wordkeys.h"

/* A thread that loads what another stored also sees all that the other wrote before. */
#ifdef _MSC_VER
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
#define sh_load(place) ((uint32_t)ReadAcquire((LONG *)(place)))
#define sh_store(place, value) WriteRelease((LONG *)(place), (LONG)(value))
#define sh_claim(place, value) (InterlockedCompareExchange((LONG *)(place), (LONG)(value), 0) == 0)
#define sh_swap64(place, old, value) ((uint64_t)InterlockedCompareExchange64((LONG64 *)(place), value, old))
#define sh_add(place, amount) InterlockedExchangeAdd64(place, amount)
#define sh_give_way() SwitchToThread()
#else
#include <sched.h>
#define sh_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define sh_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define sh_claim(place, value) __sync_bool_compare_and_swap(place, 0, value)
#define sh_swap64(place, old, value) __sync_val_compare_and_swap(place, old, value)
#define sh_add(place, amount) __atomic_fetch_add(place, amount, __ATOMIC_RELAXED)
#define sh_give_way() sched_yield()
#endif

#define SH_RECENT (1 << 15)
#define SH_BATCH 256

/* Count ids. Frequent ones would pass their cache lines from core to core, so each thread keeps the counts of its
 * `recent` ids: SH_RECENT entries of count * 2^17 + id / SH_RECENT, placed by the rest of the id. An id that takes
 * another's place sends that one's count to the shared `counts`. */
static inline void sh_count(const uint32_t *ids, int64_t total, uint64_t *recent, int64_t *counts) {
    uint64_t found[SH_BATCH], replaced[SH_BATCH / 64];
    for (; total > 0; ids += SH_BATCH, total -= SH_BATCH) {
        const int count = total < SH_BATCH ? (int)total : SH_BATCH;
        int64_t *targets[SH_BATCH], amounts[SH_BATCH];
        int leaving = 0;
        for (int i = 0; i < count; i++) wk_prefetch(recent + ids[i] % SH_RECENT);
        for (int first = 0; first < count; first += 64) {
            uint64_t bits = 0;
            for (int i = first; i < count && i < first + 64; i++) { /* Without a branch, which could not be predicted. */
                const uint32_t place = ids[i] % SH_RECENT, tag = ids[i] / SH_RECENT;
                const uint64_t entry = recent[place], differs = (entry & 0x1FFFF) != tag;
                found[i] = entry;
                bits |= differs << (i - first);
                recent[place] = ((entry & (differs - 1)) | tag) + (1 << 17);
            }
            replaced[first / 64] = bits;
        }
        for (int first = 0; first < count; first += 64) {
            for (uint64_t bits = replaced[first / 64]; bits; bits &= bits - 1) {
                const int i = first + wk_lowest_bit(bits);
                targets[leaving] = counts + (found[i] & 0x1FFFF) * SH_RECENT + ids[i] % SH_RECENT;
                wk_prefetch(targets[leaving]);
                amounts[leaving++] = (int64_t)(found[i] >> 17);
            }
        }
        for (int i = 0; i < leaving; i++) sh_add(targets[i], amounts[i]);
    }
}

/* Send all recent counts. */
static inline void sh_settle(uint64_t *recent, int64_t *counts) {
    for (uint64_t place = 0; place < SH_RECENT; place++) {
        if (recent[place]) sh_add(counts + place + (recent[place] & 0x1FFFF) * SH_RECENT, (int64_t)(recent[place] >> 17));
        recent[place] = 0;
    }
}

#endif
