#include "linear.h"

/* A tile of columns stays in registers while the rows pass. 14 vectors of AVX2 hold the usual 100 dimensions. */
#define TILE 14
#define STEP_TILE 4
#define FOR_TILES(CALL)                                                                                      \
    for (int k = 0; k < width; k += TILE * VF_LANES) {                                                       \
        switch (width - k < TILE * VF_LANES ? (width - k) / VF_LANES : TILE) {                               \
            CALL(1) CALL(2) CALL(3) CALL(4) CALL(5) CALL(6) CALL(7) CALL(8) CALL(9) CALL(10) CALL(11) CALL(12) \
            CALL(13) CALL(14)                                                                                \
        }                                                                                                    \
    }

FV_INLINE void gather_tile(float *total, float *const *rows, size_t count, int k, float scale, const int vectors) {
    vf sums[TILE];
    FV_UNROLL for (int v = 0; v < vectors; v++) sums[v] = vf_zero();
    for (size_t i = 0; i < count; i++) {
        const float *row = rows[i] + k, *ahead = rows[i + ROWS_AHEAD] + k;
        FV_UNROLL for (int line = 0; line < vectors * VF_LANES; line += 16) fv_prefetch(ahead + line);
        FV_UNROLL for (int v = 0; v < vectors; v++) sums[v] = vf_add(sums[v], vf_load(row + v * VF_LANES));
    }
    FV_UNROLL for (int v = 0; v < vectors; v++) vf_store(total + k + v * VF_LANES, vf_mul(sums[v], vf_set(scale)));
}

static void gather(float *total, float *const *rows, size_t count, int width, float scale) {
#define GATHER(vectors) case vectors: gather_tile(total, rows, count, k, scale, vectors); break;
    FOR_TILES(GATHER)
}

FV_INLINE void scatter_tile(float *const *rows, size_t count, const float *step, int k, float scale, const int vectors) {
    vf steps[TILE];
    FV_UNROLL for (int v = 0; v < vectors; v++) steps[v] = vf_mul(vf_load(step + k + v * VF_LANES), vf_set(scale));
    for (size_t i = 0; i < count; i++) {
        float *row = rows[i] + k;
        FV_UNROLL for (int v = 0; v < vectors; v++)
            vf_store(row + v * VF_LANES, vf_add(steps[v], vf_load(row + v * VF_LANES)));
    }
}

static void scatter(float *const *rows, size_t count, const float *step, int width, float scale) {
#define SCATTER(vectors) case vectors: scatter_tile(rows, count, step, k, scale, vectors); break;
    FOR_TILES(SCATTER)
}

FV_INLINE float load_one(const float *from) {
    float value;
    memcpy(&value, (const char *)from, sizeof value);
    return value;
}

FV_INLINE void score_some(float *scores, const float *const *rows, const float *vector, int dim, const int count) {
    vf sums[VF_LANES];
    int k = 0;
    FV_UNROLL for (int i = 0; i < count; i++) sums[i] = vf_zero();
    for (; k + VF_LANES <= dim; k += VF_LANES) {
        const vf part = vf_load(vector + k);
        FV_UNROLL for (int i = 0; i < count; i++) sums[i] = vf_fma(vf_load(rows[i] + k), part, sums[i]);
    }
    if (count == VF_LANES) {
        vf_store(scores, vf_sums(sums));
    } else {
        FV_UNROLL for (int i = 0; i < count; i++) scores[i] = vf_sum(sums[i]);
    }
    for (; k < dim; k++) {
        FV_UNROLL for (int i = 0; i < count; i++) scores[i] += load_one(rows[i] + k) * load_one(vector + k);
    }
}

static void score(float *scores, const float *const *rows, int count, const float *vector, int dim) {
    int i = 0;
    for (; i + VF_LANES <= count; i += VF_LANES) score_some(scores + i, rows + i, vector, dim, VF_LANES);
    for (; i + 2 <= count; i += 2) score_some(scores + i, rows + i, vector, dim, 2);
    if (i < count) score_some(scores + i, rows + i, vector, dim, 1);
}

FV_INLINE void step_tile(
    float *gradient, float *const *rows, const float *steps, int count, const float *hidden, int k, const int vectors
) {
    vf sums[STEP_TILE], parts[STEP_TILE];
    FV_UNROLL for (int v = 0; v < vectors; v++) sums[v] = vf_zero(), parts[v] = vf_load(hidden + k + v * VF_LANES);
    for (int i = 0; i < count; i++) {
        const vf size = vf_set(steps[i]);
        float *row = rows[i] + k;
        FV_UNROLL for (int v = 0; v < vectors; v++) {
            const vf weights = vf_load(row + v * VF_LANES);
            sums[v] = vf_fma(size, weights, sums[v]);
            vf_store(row + v * VF_LANES, vf_fma(size, parts[v], weights));
        }
    }
    FV_UNROLL for (int v = 0; v < vectors; v++) vf_store(gradient + k + v * VF_LANES, sums[v]);
}

static void step(float *gradient, float *const *rows, const float *steps, int count, const float *hidden, int width) {
    int k = 0;
    for (; k + STEP_TILE * VF_LANES <= width; k += STEP_TILE * VF_LANES)
        step_tile(gradient, rows, steps, count, hidden, k, STEP_TILE);
    for (; k < width; k += 16) step_tile(gradient, rows, steps, count, hidden, k, 16 / VF_LANES);
}

const linear_kernels FV_TABLE(linear) = {gather, scatter, score, step};
