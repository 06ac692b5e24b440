/* Merging copies of a row that were trained apart from a common base.
 *
 * Each copy corrects the same error, so the sum S of their changes d overshoots, while their mean learns too
 * slowly. The base gains S * min(1, 1.9 * sum |d|^2 / |S|^2): changes that disagree add up, and those that agree
 * count at most 1.9 times. Above 2 the rule is unstable.
 */
#ifndef FV_MERGE_H
#define FV_MERGE_H
#include "isa.h"

#define MERGE_LIMIT 1.9f

/* The row starts at `offset` in `base` and in each copy. `change` holds dim + 1 floats: S, then sum |d|^2.
 * Changes from several machines are simply added between the two calls. */
typedef struct {
    void (*collect)(float *change, const float *base, float *const *copies, int count, size_t offset, int dim);
    /* Moves the base, and sets every copy to it. */
    void (*apply)(const float *change, float *base, float *const *copies, int count, size_t offset, int dim);
} merge_kernels;

FV_DECLARE_KERNELS(merge)
#endif
