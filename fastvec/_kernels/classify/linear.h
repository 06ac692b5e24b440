/* The arithmetic of a linear classifier over a mean of rows.
 *
 * With h the mean of n input rows, output row w scores w . h. Every loss gives each score a step
 * a = rate * (target - probability). Then w gains a h, and each input row gains (1 / n) sum a w.
 * Threads change shared rows without locks: a lost step costs less than a lock would.
 */
#ifndef FV_LINEAR_H
#define FV_LINEAR_H
#include "isa.h"

#define ROWS_AHEAD 16

/* A `width` is a multiple of 16. */
typedef struct {
    /* total = scale * the sum of the rows. The list must be readable for ROWS_AHEAD more, which are prefetched. */
    void (*gather)(float *total, float *const *rows, size_t count, int width, float scale);
    /* Each row gains scale * step. */
    void (*scatter)(float *const *rows, size_t count, const float *step, int width, float scale);
    /* scores[i] = rows[i] . vector, for any `dim`, and floats at any address. */
    void (*score)(float *scores, const float *const *rows, int count, const float *vector, int dim);
    /* gradient = sum of steps[i] * rows[i], and then rows[i] gains steps[i] * hidden. */
    void (*step)(float *gradient, float *const *rows, const float *steps, int count, const float *hidden, int width);
} linear_kernels;

FV_DECLARE_KERNELS(linear)
#endif
