/* Checks the merge of every instruction set that the CPU has against doubles. */
#include <stdio.h>
#include <stdlib.h>

#include "merge.h"

enum { COPIES = 4, MAX_DIM = 48 };

static int agrees(const merge_kernels *kernels, int dim, float agreement) {
    float base[MAX_DIM] = {0}, rows[COPIES][MAX_DIM] = {{0}}, *copies[COPIES];
    float apart[MAX_DIM], change[MAX_DIM + 1], total[MAX_DIM + 1] = {0};
    double before[MAX_DIM], sum[MAX_DIM] = {0}, squares = 0, sum_squares = 0;
    for (int k = 0; k < dim; k++) {
        before[k] = apart[k] = base[k] = (float)drand48();
        for (int c = 0; c < COPIES; c++) {
            copies[c] = rows[c];
            rows[c][k] = base[k] + (float)drand48() - 0.5f + agreement;
            sum[k] += rows[c][k] - before[k];
            squares += pow(rows[c][k] - before[k], 2);
        }
        sum_squares += sum[k] * sum[k];
    }
    for (int c = 0; c < COPIES; c++) {
        kernels->collect(change, apart, rows[c], dim);
        for (int k = 0; k <= dim; k++) total[k] += change[k];
    }
    kernels->settle(total, change, apart, dim);
    kernels->merge(base, copies, COPIES, 0, (dim + 15) / 16 * 16, MERGE_LIMIT, 1);
    for (int k = 0; k < dim; k++) {
        const double expected = before[k] + sum[k] * fmin(1, 1.9 * squares / sum_squares);
        if (!(fabs(base[k] - expected) + fabs(apart[k] - expected) < 2e-5) || rows[COPIES - 1][k] != base[k]) return 0;
    }
    return 1;
}

int main(void) {
    for (int isa = 0; isa < FV_ISA_COUNT; isa++)
        for (int dim = 1; fv_cpu_has(isa) && dim <= MAX_DIM; dim++)
            if (!agrees(merge_for(isa), dim, 0) || !agrees(merge_for(isa), dim, 1))
                return printf("set %d is wrong at %d dimensions\n", isa, dim), 1;
    return 0;
}
