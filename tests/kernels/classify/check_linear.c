/* Checks the classifier's arithmetic, on every instruction set that the CPU has, against doubles. */
#include <stdio.h>
#include <stdlib.h>

#include "linear.h"

enum { ROWS = 19, MAX_WIDTH = 256 };

static int near(float found, double expected) { return fabs(found - expected) < 1e-4; }

static int agrees(const linear_kernels *kernels, int dim) {
    static float matrix[ROWS][MAX_WIDTH], before[ROWS][MAX_WIDTH], mean[MAX_WIDTH], gradient[MAX_WIDTH], scores[ROWS];
    float *rows[ROWS + ROWS_AHEAD];
    const int width = (dim + 15) / 16 * 16;
    int right = 1;
    for (int i = 0; i < ROWS + ROWS_AHEAD; i++) rows[i] = matrix[i % ROWS];
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < width; k++) before[i][k] = matrix[i][k] = (float)drand48() - 0.5f;
    kernels->gather(mean, rows, ROWS, width, 1.0f / ROWS);
    kernels->score(scores, (const float *const *)rows, ROWS, mean, dim);
    kernels->step(gradient, rows, scores, ROWS, mean, width);
    kernels->scatter(rows, ROWS, gradient, width, 0.5f);
    for (int i = 0; i < ROWS; i++) {
        double product = 0;
        for (int k = 0; k < dim; k++) product += before[i][k] * mean[k];
        right &= near(scores[i], product);
    }
    for (int k = 0; k < width; k++) {
        double sum = 0, weighted = 0;
        for (int i = 0; i < ROWS; i++) sum += before[i][k], weighted += scores[i] * before[i][k];
        right &= near(mean[k], sum / ROWS) && near(gradient[k], weighted);
        for (int i = 0; i < ROWS; i++) right &= near(matrix[i][k], before[i][k] + scores[i] * mean[k] + weighted / 2);
    }
    return right;
}

int main(void) {
    for (int isa = 0; isa < FV_ISA_COUNT; isa++)
        for (int dim = 1; fv_cpu_has(isa) && dim <= MAX_WIDTH; dim += 5)
            if (!agrees(linear_for(isa), dim)) return printf("set %d is wrong at %d dimensions\n", isa, dim), 1;
    return 0;
}
