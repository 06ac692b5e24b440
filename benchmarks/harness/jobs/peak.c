/* The machine's ceilings, on argv[1] threads: float32 FMA rate, 8-bit multiply-add rate and read bandwidth. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX2__)
#include <immintrin.h>
#endif
#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif

typedef float floats __attribute__((vector_size(BYTES)));
typedef long long integers __attribute__((vector_size(BYTES)));

#if defined(__AVX512VNNI__)
#define DOT_BYTES(sum, a, b) _mm512_dpbusd_epi32(sum, a, b)
#elif defined(__AVX2__) && BYTES == 32
#define DOT_BYTES(sum, a, b) _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1)))
#endif

/* Twelve independent sums hide the latency of two FMA units, and still fit sixteen registers. */
enum { CHAINS = 12, STEPS = 20000000, STREAMS = 8, MEMORY_BYTES = 1 << 30 };

static int threads;
static integers *memory;
static volatile float float_source = 0.5f, float_sink;
static volatile long long integer_source = 3, integer_sink;

static void *multiply_floats(void *thread) {
    floats factor = (floats){0} + float_source, sums[CHAINS];
    for (int c = 0; c < CHAINS; c++) sums[c] = factor * (float)c;
    for (long i = 0; i < STEPS; i++)
#pragma GCC unroll 12
        for (int c = 0; c < CHAINS; c++) sums[c] = sums[c] * factor + factor;
    for (int c = 0; c < CHAINS; c++)
        for (int lane = 0; lane < BYTES / 4; lane++) float_sink += sums[c][lane];
    return thread;
}

#ifdef DOT_BYTES
static void *multiply_bytes(void *thread) {
    integers codes = (integers){0} + integer_source, sums[CHAINS];
    for (int c = 0; c < CHAINS; c++) sums[c] = codes + c;
    for (long i = 0; i < STEPS; i++)
#pragma GCC unroll 12
        for (int c = 0; c < CHAINS; c++) {
            __asm__ volatile("" : "+v"(codes)); /* Stops the compiler from multiplying once, outside the loop. */
            sums[c] = DOT_BYTES(sums[c], codes, codes);
        }
    for (int c = 0; c < CHAINS; c++) integer_sink += sums[c][0];
    return thread;
}
#endif

/* Several streams at once keep more cache misses in flight than one does. */
static void *read_memory(void *thread) {
    size_t length = MEMORY_BYTES / BYTES / threads / STREAMS;
    const integers *share = memory + (size_t)thread * length * STREAMS;
    integers sum = {0};
    length -= 17; /* So that the streams do not fall on the same cache sets. */
    for (size_t i = 0; i < length; i++)
        for (int s = 0; s < STREAMS; s++) sum ^= share[s * length + i];
    for (int lane = 0; lane < BYTES / 8; lane++) integer_sink += sum[lane];
    return thread;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static double best_seconds(void *(*work)(void *)) {
    double best = 1e9;
    for (int repeat = 0; repeat < 7; repeat++) {
        pthread_t workers[threads];
        double start = now();
        for (intptr_t t = 0; t < threads; t++) pthread_create(&workers[t], NULL, work, (void *)t);
        for (int t = 0; t < threads; t++) pthread_join(workers[t], NULL);
        double elapsed = now() - start;
        if (elapsed < best) best = elapsed;
    }
    return best;
}

int main(int argc, char **argv) {
    if (argc != 2 || (threads = atoi(argv[1])) < 1 || !(memory = aligned_alloc(64, MEMORY_BYTES))) return 1;
    memset(memory, 1, MEMORY_BYTES);
    double instructions = (double)threads * STEPS * CHAINS;
    printf("{\"flops\": %g", instructions * 2 * BYTES / 4 / best_seconds(multiply_floats));
#ifdef DOT_BYTES
    printf(", \"byte_ops\": %g", instructions * 2 * BYTES / best_seconds(multiply_bytes));
#endif
    printf(", \"bytes\": %g}\n", MEMORY_BYTES / best_seconds(read_memory));
    return 0;
}
