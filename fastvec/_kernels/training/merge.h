/* Merging copies of a row that were trained apart from a common base.
 *
 * Each copy corrects the same error, so the sum S of their changes d overshoots, while their mean learns too
 * slowly. The base gains S * min(1, 1.9 * sum |d|^2 / |S|^2): changes that disagree add up, and those that agree
 * count at most 1.9 times. Above 2 the rule is unstable. The limits of nested merges multiply, so copies whose base
 * is merged again have a limit of 1.
 *
 * Threads merge without locks, also while others train. A race loses or repeats one small change of one row.
 */
#ifndef FV_MERGE_H
#define FV_MERGE_H
#include "isa.h"

#define MERGE_LIMIT 1.9f

typedef struct {
    /* Merges the row that starts at `offset` in `base` and in each copy. With `share`, the copies take the result. */
    void (*merge)(float *base, float *const *copies, int count, size_t offset, int width, float limit, int share);
    /* Between machines. `change` holds dim + 1 floats, d and then |d|^2, which are simply added over the machines. */
    void (*collect)(float *change, const float *base, const float *copy, int dim);
    /* Moves the base by the merged `total`, and makes `own` what its machine must add to catch up. */
    void (*settle)(const float *total, float *own, float *base, int dim);
} merge_kernels;

FV_DECLARE_KERNELS(merge)
#endif
