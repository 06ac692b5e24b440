#include "word2vec.h"

#define TILE 16 /* Lanes for the scores of two inputs against a group. */
#define FOR_EACH(j, n) FV_UNROLL for (int j = 0; j < (n); j++)

/* Makes n a constant in `call`, so that its loops unroll and its arrays become registers. */
#define WITH_CONSTANT_N(count, call)               \
    switch (count) {                               \
    case 6: { enum { n = 6 }; call; break; }       \
    case 5: { enum { n = 5 }; call; break; }       \
    case 4: { enum { n = 4 }; call; break; }       \
    case 3: { enum { n = 3 }; call; break; }       \
    case 2: { enum { n = 2 }; call; break; }       \
    case 1: { enum { n = 1 }; call; break; }       \
    }

/* exp(-a) for a >= 0, as the 32nd power of a Taylor series; within 3e-6, and exp(-32) beyond 32. */
FV_INLINE vf exp_negative(vf a) {
    const vf x = vf_min(vf_mul(a, vf_set(1.0f / 32)), vf_set(1)), square = vf_mul(x, x);
    const vf high = vf_fma(square, vf_set(1.0f / 24), vf_fma(x, vf_set(-1.0f / 6), vf_set(0.5f)));
    vf power = vf_fma(square, high, vf_sub(vf_set(1), x));
    FOR_EACH(i, 5) power = vf_mul(power, power);
    return power;
}

/* Lane i * n + j of `scores` becomes x_i . o_j, for m <= 2. The other lanes become 0. */
FV_INLINE void score_tile(vf *scores, float *const *inputs, const int m, float *const *outputs, const int n, int dim) {
    vf sums[TILE];
    FOR_EACH(t, TILE) sums[t] = vf_zero();
    for (int k = 0; k < dim; k += VF_LANES) {
        vf x[2];
        FOR_EACH(i, m) x[i] = vf_load(inputs[i] + k);
        FOR_EACH(j, n) {
            const vf o = vf_load(outputs[j] + k);
            FOR_EACH(i, m) sums[i * n + j] = vf_fma(x[i], o, sums[i * n + j]);
        }
    }
    FOR_EACH(v, (m * n + VF_LANES - 1) / VF_LANES) scores[v] = vf_sums(sums + v * VF_LANES);
}

FV_INLINE void logistic_tile(float *g, float *const *inputs, const int m, float *const *outputs, const int n,
                             unsigned labels, int dim, float rate, loss_sum *loss) {
    vf scores[TILE / VF_LANES];
    score_tile(scores, inputs, m, outputs, n, dim);
    const unsigned used = (1u << m * n) - 1, positive = (labels | labels << n) & used;
    FOR_EACH(v, (m * n + VF_LANES - 1) / VF_LANES) {
        const int lane = v * VF_LANES;
        const vf s = scores[v], y = vf_from_bits(positive >> lane), half = vf_set(0.5f);
        /* With f = 1 + exp(-|s|): sigmoid(s) = 1/2 +- (1/f - 1/2), and log(1 + exp(s)) = max(s, 0) + log f. */
        const vf f = vf_fma(exp_negative(vf_abs(s)), vf_from_bits(used >> lane), vf_set(1));
        const vf swing = vf_copysign(vf_sub(vf_div(vf_set(1), f), half), s);
        vf_store(g + lane, vf_mul(vf_set(rate), vf_sub(vf_sub(y, half), swing)));
        const vf linear = vf_sub(vf_max(s, vf_zero()), vf_mul(y, s));
        vf_store(loss->linear + lane, vf_add(vf_load(loss->linear + lane), linear));
        vf_store(loss->factors + lane, vf_mul(vf_load(loss->factors + lane), f));
    }
    loss->multiplications++;
}

/* Both updates, with g_ij at g[i * pitch + j] and x_i read from `scored`. A row that occurs twice gains both changes. */
FV_INLINE void update(float *const *inputs, float *const *scored, int m, float *const *outputs, const int n,
                      const float *g, int pitch, float *const *upcoming, int dim) {
    for (int k = 0; k < dim; k += VF_LANES) {
        vf o[GROUP_OUTPUTS], change[GROUP_OUTPUTS];
        FOR_EACH(j, n) o[j] = vf_load(outputs[j] + k), change[j] = vf_zero();
        if (k % 16 == 0) FOR_EACH(j, n) fv_prefetch(upcoming[j] + k);
        for (int i = 0; i < m; i++) {
            const vf x = vf_load(scored[i] + k);
            vf moved = vf_load(inputs[i] + k);
            FOR_EACH(j, n) {
                const vf g_ij = vf_set(g[i * pitch + j]);
                moved = vf_fma(g_ij, o[j], moved);
                change[j] = vf_fma(g_ij, x, change[j]);
            }
            vf_store(inputs[i] + k, moved);
        }
        FOR_EACH(j, n) vf_store(outputs[j] + k, vf_add(vf_load(outputs[j] + k), change[j]));
    }
}

FV_INLINE void logistic_block(float *const *inputs, int m, const output_group *group, const int n,
                              const output_group *upcoming, int dim, float rate, loss_sum *loss) {
    float g[GROUP_INPUTS * GROUP_OUTPUTS + TILE], *outputs[GROUP_OUTPUTS];
    FOR_EACH(j, n) outputs[j] = group->rows[j];
    int i = 0;
    for (; i + 2 <= m; i += 2) logistic_tile(g + i * n, inputs + i, 2, outputs, n, group->labels, dim, rate, loss);
    if (i < m) logistic_tile(g + i * n, inputs + i, 1, outputs, n, group->labels, dim, rate, loss);
    update(inputs, inputs, m, outputs, n, g, n, upcoming->rows, dim);
}

static void logistic(float *const *inputs, int m, const output_group *group, const output_group *upcoming, int dim,
                     float rate, loss_sum *loss) {
    for (; m > 0; inputs += GROUP_INPUTS, m -= GROUP_INPUTS) {
        const int rows = m < GROUP_INPUTS ? m : GROUP_INPUTS;
        WITH_CONSTANT_N(group->count, logistic_block(inputs, rows, group, n, upcoming, dim, rate, loss))
        /* Twelve lanes of at most 70 factors of at most 2 stay within a double. */
        if (loss->multiplications >= 64) settle_loss(loss);
    }
}

/* Turns one input's scores into g, and returns its loss. */
static double softmax_gradient(float *scores, int count, int target, float rate) {
    float top = scores[0];
    for (int j = 1; j < count; j++) top = scores[j] > top ? scores[j] : top;
    const double margin = top - scores[target];
    for (int j = count; j % VF_LANES; j++) scores[j] = top - 1e3f;
    vf sums = vf_zero();
    for (int j = 0; j < count; j += VF_LANES) {
        const vf weight = exp_negative(vf_sub(vf_set(top), vf_load(scores + j)));
        vf_store(scores + j, weight);
        sums = vf_add(sums, weight);
    }
    const float total = vf_sum(sums);
    for (int j = 0; j < count; j++) scores[j] *= -rate / total;
    scores[target] += rate;
    return margin + log(total);
}

FV_INLINE void store_scores(float *scores, int pitch, float *const *inputs, int m, float *const *outputs, const int n,
                            int dim) {
    for (int i = 0; i < m; i += 2) {
        float *const pair[2] = {inputs[i], inputs[i + 1 < m ? i + 1 : i]}, lanes[TILE];
        vf tile[TILE / VF_LANES];
        score_tile(tile, pair, 2, outputs, n, dim);
        FOR_EACH(v, (2 * n + VF_LANES - 1) / VF_LANES) vf_store(lanes + v * VF_LANES, tile[v]);
        FOR_EACH(j, n) scores[i * pitch + j] = lanes[j], scores[(i + 1) * pitch + j] = lanes[n + j];
    }
}

static int point_at_rows(float **rows, float *matrix, int first, int count, int stride) {
    const int n = count - first < GROUP_OUTPUTS ? count - first : GROUP_OUTPUTS;
    for (int j = 0; j < n; j++) rows[j] = matrix + (size_t)(first + j) * stride;
    return n;
}

static void softmax(float *const *inputs, int m, float *outputs, int count, int stride, int target, int dim,
                    float rate, float *scores, loss_sum *loss) {
    const int pitch = count + 16;
    float *rows[GROUP_OUTPUTS], *scored[GROUP_INPUTS];
    for (; m > 0; inputs += GROUP_INPUTS, m -= GROUP_INPUTS) {
        const int block = m < GROUP_INPUTS ? m : GROUP_INPUTS;
        for (int i = 0; i < block; i++)
            scored[i] = memcpy(scores + GROUP_INPUTS * pitch + i * stride, inputs[i], stride * sizeof(float));
        for (int j = 0; j < count; j += GROUP_OUTPUTS)
            WITH_CONSTANT_N(point_at_rows(rows, outputs, j, count, stride),
                            store_scores(scores + j, pitch, inputs, block, rows, n, dim))
        for (int i = 0; i < block; i++) loss->total += softmax_gradient(scores + i * pitch, count, target, rate);
        for (int j = 0; j < count; j += GROUP_OUTPUTS)
            WITH_CONSTANT_N(point_at_rows(rows, outputs, j, count, stride),
                            update(inputs, scored, block, rows, n, scores + j, pitch, rows, dim))
    }
}

static void average(float *mean, float *origin, float *const *rows, int m, int dim) {
    const vf share = vf_set(1.0f / m);
    for (int k = 0; k < dim; k += VF_LANES) {
        vf sum = vf_zero();
        for (int i = 0; i < m; i++) sum = vf_add(sum, vf_load(rows[i] + k));
        vf_store(mean + k, vf_mul(sum, share));
        vf_store(origin + k, vf_mul(sum, share));
    }
}

static void spread(const float *mean, const float *origin, float *const *rows, int m, int dim) {
    for (int k = 0; k < dim; k += VF_LANES) {
        const vf change = vf_sub(vf_load(mean + k), vf_load(origin + k));
        for (int i = 0; i < m; i++) vf_store(rows[i] + k, vf_add(vf_load(rows[i] + k), change));
    }
}

const word2vec_kernels FV_TABLE(word2vec) = {logistic, softmax, average, spread};
