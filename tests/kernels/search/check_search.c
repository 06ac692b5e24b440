/* Checks each table of search kernels that this CPU has against plain doubles. */
#include <stdio.h>
#include <stdlib.h>

#include "search.h"

#define MAX_DIM 301
#define ROWS 61
#define QUERIES 15
#define REQUIRE(condition) \
    if (!(condition)) return printf("search: set %d, dim %d: not %s\n", isa, dim, #condition), 1

static double uniform(void) { return 2.0 * rand() / RAND_MAX - 1; }

/* Random values, random signs, or all at one extreme, which makes narrow sums as large as they can be. */
static double value(int i) {
    const double kinds[] = {uniform(), copysign(1, uniform()), 1, -1};
    return kinds[i % 4];
}

static int check(int isa, int dim) {
    static float rows[ROWS * MAX_DIM], panel_floats[PANEL_ROWS * (2 + MAX_DIM / 4)], keys[QUERIES][PANEL_ROWS];
    static double queries[QUERIES][MAX_DIM];
    static int8_t codes[QUERIES * (MAX_DIM + 3)];
    static uint16_t candidates[QUERIES * PANEL_ROWS];
    const search_kernels *kernels = search_for(isa);
    const int groups = search_groups(dim);
    uint8_t *panel = (uint8_t *)panel_floats;
    coded_query coded[QUERIES];

    for (int r = 0; r < ROWS; r++)
        for (int j = 0; j < dim; j++) rows[r * dim + j] = r == 7 ? 0 : (float)(value(r) * pow(1e30, r % 3 - 1));
    const double error = kernels->encode_panel(panel, rows, ROWS, dim);
    REQUIRE(error <= 0.501 * sqrt(dim));

    int expected = 0;
    for (int q = 0; q < QUERIES; q++) {
        int8_t *own = codes + 4 * groups * q;
        for (int j = 0; j < dim; j++) queries[q][j] = value(q);
        REQUIRE(kernels->normalize(queries[q], dim));
        kernels->encode_query(own, &coded[q], queries[q], dim, error);
        kernels->keys(keys[q], panel, groups, own, &coded[q]);
        for (int r = 0; r < ROWS; r++) {
            double dot = 0, square = 0;
            for (int j = 0; j < dim; j++) dot += rows[r * dim + j] * queries[q][j], square += pow(rows[r * dim + j], 2);
            const double cosine = square ? dot / sqrt(square) : 0, bound = keys[q][r] * coded[q].step + coded[q].slack;
            REQUIRE(fabs(kernels->cosine(rows + r * dim, queries[q], dim) - cosine) < 1e-12);
            REQUIRE(bound >= cosine && bound < cosine + 0.06);
        }
        coded[q].cutoff = keys[q][q];
        for (int r = 0; r < PANEL_ROWS; r++) expected += keys[q][r] >= coded[q].cutoff;
    }

    REQUIRE(kernels->filter(candidates, panel, groups, codes, coded, QUERIES) == expected);
    for (int i = 0; i < expected; i++) {
        const int q = candidates[i] / PANEL_ROWS, r = candidates[i] % PANEL_ROWS;
        REQUIRE(keys[q][r] >= coded[q].cutoff);
        keys[q][r] = -INFINITY; /* So that a repeat fails. */
    }
    rows[dim] = NAN;
    REQUIRE(isinf(kernels->encode_panel(panel, rows, ROWS, dim)));
    return 0;
}

int main(void) {
    for (int isa = 0; isa < FV_ISA_COUNT; isa++) {
        if (!fv_cpu_has(isa)) continue;
        for (int dim = 1; dim <= MAX_DIM; dim += dim < 21 ? 1 : 35)
            if (check(isa, dim)) return 1;
        printf("search: set %d agrees\n", isa);
    }
    return 0;
}
