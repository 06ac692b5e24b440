#include "merge.h"

FV_INLINE float damping(float squares, float square_of_sum, float limit) {
    const float allowed = limit * squares;
    return allowed < square_of_sum ? allowed / square_of_sum : 1;
}

FV_INLINE vf summed_change(vf before, float *const *copies, int count, size_t at, vf *squares) {
    vf sum = vf_zero();
    for (int c = 0; c < count; c++) {
        const vf d = vf_sub(vf_load(copies[c] + at), before);
        sum = vf_add(sum, d);
        *squares = vf_fma(d, d, *squares);
    }
    return sum;
}

FV_INLINE void merge_copies(float *base, float *const *copies, const int count, size_t offset, int width, float limit,
                            int share) {
    vf squares = vf_zero(), square_of_sum = vf_zero();
    for (size_t at = offset; at < offset + width; at += VF_LANES) {
        const vf sum = summed_change(vf_load(base + at), copies, count, at, &squares);
        square_of_sum = vf_fma(sum, sum, square_of_sum);
    }
    const float total = vf_sum(squares);
    if (total == 0) return; /* No copy touched this row. */
    const vf scale = vf_set(damping(total, vf_sum(square_of_sum), limit));
    for (size_t at = offset; at < offset + width; at += VF_LANES) {
        const vf before = vf_load(base + at);
        const vf merged = vf_fma(scale, summed_change(before, copies, count, at, &squares), before);
        vf_store(base + at, merged);
        for (int c = 0; share && c < count; c++) vf_store(copies[c] + at, merged);
    }
}

static void merge(float *base, float *const *copies, int count, size_t offset, int width, float limit, int share) {
    if (count == 1) memcpy(base + offset, copies[0] + offset, width * sizeof(float));
    else if (count == 2) merge_copies(base, copies, 2, offset, width, limit, share);
    else merge_copies(base, copies, count, offset, width, limit, share);
}

FV_INLINE float square(const float *row, int dim) {
    vf squares = vf_zero();
    int k = 0;
    for (; k + VF_LANES <= dim; k += VF_LANES) squares = vf_fma(vf_load(row + k), vf_load(row + k), squares);
    float total = vf_sum(squares);
    for (; k < dim; k++) total += row[k] * row[k];
    return total;
}

static void collect(float *change, const float *base, const float *copy, int dim) {
    for (int k = 0; k < dim; k++) change[k] = copy[k] - base[k];
    change[dim] = square(change, dim);
}

static void settle(const float *total, float *own, float *base, int dim) {
    const float scale = damping(total[dim], square(total, dim), MERGE_LIMIT);
    for (int k = 0; k < dim; k++) {
        const float step = scale * total[k];
        base[k] += step;
        own[k] = step - own[k];
    }
}

const merge_kernels FV_TABLE(merge) = {merge, collect, settle};
