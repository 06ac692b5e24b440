#include "glove.h"

/* How many records ahead a context row is fetched. */
#ifndef GLOVE_AHEAD
#define GLOVE_AHEAD 10
#endif
/* Words come in strips of neighbouring rows, in rising order, so a few lines of the rows that follow are
 * fetched with each record. */
#define GLOVE_ROWS_AHEAD 24
#define GLOVE_LINES_PER_RECORD 3

FV_INLINE void step(float *row, int width, vf own, vf gradient, vf limit) {
    const vf t = vf_min(vf_max(gradient, vf_sub(vf_zero(), limit)), limit), sums = vf_load(row + width);
    vf_store(row, vf_fma(t, vf_rsqrt(sums), own));
    vf_store(row + width, vf_fma(t, t, sums));
}

FV_INLINE void step_bias(float *bias, float g) {
    bias[0] -= g / sqrtf(bias[1]);
    bias[1] += g * g;
}

/* `used` is the number of floats to compute on: `dim`, rounded up to whole vectors. */
FV_INLINE double train_rows(const glove_weights *weights, const glove_record *records, size_t count, int used) {
    const glove_weights m = *weights;
    const int width = (used + GLOVE_LINE - 1) / GLOVE_LINE * GLOVE_LINE;
    const size_t stride = 2 * (size_t)width;
    const vf limit = vf_set(GLOVE_CLIP * m.rate);
    uintptr_t fetched = (uintptr_t)(m.words + records[0].word * stride);
    double loss = 0;

    for (size_t i = 0; i < count; i++) {
        const glove_record record = records[i];
        const size_t later = i + GLOVE_AHEAD < count ? i + GLOVE_AHEAD : i;
        const float *upcoming = m.contexts + records[later].context * stride;
        float *w = m.words + record.word * stride, *c = m.contexts + record.context * stride;
        float *w_bias = m.word_biases + 2 * (size_t)record.word;
        float *c_bias = m.context_biases + 2 * (size_t)record.context;

        if (fetched < (uintptr_t)w + GLOVE_ROWS_AHEAD * stride * sizeof(float))
            for (int line = 0; line < GLOVE_LINES_PER_RECORD; line++, fetched += GLOVE_LINE * sizeof(float))
                fv_prefetch_far((const void *)fetched);

        vf even = vf_zero(), odd = vf_zero();
        int k = 0;
        for (; k + 2 * VF_LANES <= used; k += 2 * VF_LANES) {
            even = vf_fma(vf_load(w + k), vf_load(c + k), even);
            odd = vf_fma(vf_load(w + k + VF_LANES), vf_load(c + k + VF_LANES), odd);
        }
        if (k < used) even = vf_fma(vf_load(w + k), vf_load(c + k), even);
        const float error = vf_sum(vf_add(even, odd)) + (w_bias[0] + c_bias[0] - record.log_count);
        const float g = record.weight * error;
        const vf descent = vf_set(-m.rate * record.weight * error);

        for (k = 0; k < used; k += VF_LANES) {
            if (k % GLOVE_LINE == 0) {
                fv_prefetch_far(upcoming + 2 * k);
                fv_prefetch_far(upcoming + 2 * k + GLOVE_LINE);
            }
            const vf old_w = vf_load(w + k), old_c = vf_load(c + k);
            step(w + k, width, old_w, vf_mul(descent, old_c), limit);
            step(c + k, width, old_c, vf_mul(descent, old_w), limit);
        }
        step_bias(w_bias, g);
        step_bias(c_bias, g);
        loss += g * error;
    }
    return loss / 2;
}

#define GLOVE_USED(dim) (((dim) + VF_LANES - 1) / VF_LANES * VF_LANES)

static double train(const glove_weights *weights, const glove_record *records, size_t count) {
    const int used = GLOVE_USED(weights->dim);
    if (count == 0) return 0;
    /* With a constant length, the loops unroll and both rows stay in registers. */
    if (used == GLOVE_USED(50)) return train_rows(weights, records, count, GLOVE_USED(50));
    if (used == GLOVE_USED(100)) return train_rows(weights, records, count, GLOVE_USED(100));
    return train_rows(weights, records, count, used);
}

const glove_kernels FV_TABLE(glove) = {train};
