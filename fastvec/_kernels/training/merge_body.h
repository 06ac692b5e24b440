#include "merge.h"

static void collect(float *change, const float *base, float *const *copies, int count, size_t offset, int dim) {
    vf squares = vf_zero();
    int k = 0;
    for (; k + VF_LANES <= dim; k += VF_LANES) {
        const vf before = vf_load(base + offset + k);
        vf sum = vf_zero();
        for (int c = 0; c < count; c++) {
            const vf d = vf_sub(vf_load(copies[c] + offset + k), before);
            sum = vf_add(sum, d);
            squares = vf_fma(d, d, squares);
        }
        vf_store(change + k, sum);
    }
    float total = vf_sum(squares);
    for (; k < dim; k++) {
        float sum = 0;
        for (int c = 0; c < count; c++) {
            const float d = copies[c][offset + k] - base[offset + k];
            sum += d;
            total += d * d;
        }
        change[k] = sum;
    }
    change[dim] = total;
}

static void apply(const float *change, float *base, float *const *copies, int count, size_t offset, int dim) {
    if (change[dim] == 0) return; /* No copy touched this row. */
    const int whole = dim - dim % VF_LANES;
    vf squares = vf_zero();
    for (int k = 0; k < whole; k += VF_LANES) squares = vf_fma(vf_load(change + k), vf_load(change + k), squares);
    float total = vf_sum(squares);
    for (int k = whole; k < dim; k++) total += change[k] * change[k];
    const float allowed = MERGE_LIMIT * change[dim], scale = allowed < total ? allowed / total : 1;

    for (int k = 0; k < whole; k += VF_LANES) {
        const vf merged = vf_fma(vf_set(scale), vf_load(change + k), vf_load(base + offset + k));
        vf_store(base + offset + k, merged);
        for (int c = 0; c < count; c++) vf_store(copies[c] + offset + k, merged);
    }
    for (int k = whole; k < dim; k++) {
        const float merged = base[offset + k] += scale * change[k];
        for (int c = 0; c < count; c++) copies[c][offset + k] = merged;
    }
}

const merge_kernels FV_TABLE(merge) = {collect, apply};
