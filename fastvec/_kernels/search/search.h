/* Exact cosines, and 8-bit codes that bound them from above.
 *
 * A unit row is u = s (c + e): a float scale s, integer codes |c| <= 127, and a rounding error whose length |e| is
 * at most `error` over all rows. A unit query is q = t p + f, with integer codes p. By Cauchy-Schwarz,
 *
 *     u.q = s t (c.p + e.p) + u.f  <=  t * s (c.p + error |p|) + |f|.
 *
 * So a row can reach the score x only if its key s (c.p + error |p|) is at least the cutoff (x - |f|) / t.
 *
 * Codes lie in panels of 64 rows: the 64 scales, then for each group of 4 dimensions the 4 codes of each row in turn.
 * A lane thus keeps one row's sum, with no horizontal additions, and a scan reads memory in order.
 */
#ifndef FV_SEARCH_H
#define FV_SEARCH_H
#include "isa.h"

#define PANEL_ROWS 64
#define GROUP_BYTES (4 * PANEL_ROWS)
/* Keeps sums of up to 255 * 127 a dimension, and the bias, within 32 bits. */
#define MAX_CODED_DIM 32768
/* The most queries in a call of `filter`, so that a candidate fits 16 bits. */
#define MAX_FILTERED 256

typedef struct {
    double step, slack; /* t; and |f|, plus an allowance for float rounding */
    int32_t bias;       /* error |p|, less what the codes' offset adds to c.p */
    float cutoff;
} coded_query;

typedef struct {
    /* With a unit query. 0 for a zero row; NaN if the row is not finite. */
    double (*cosine)(const float *row, const double *query, size_t dim);
    /* Scales to length 1, and returns 0 if the query is zero. */
    int (*normalize)(double *query, size_t dim);
    /* Fills a panel from up to 64 rows. Returns their largest |e|, or infinity if one is not finite. */
    double (*encode_panel)(uint8_t *panel, const float *rows, int count, int dim);
    /* Writes 4 * groups codes for a unit query, and all of `coded` but the cutoff. */
    void (*encode_query)(int8_t *codes, coded_query *coded, const double *query, int dim, double error);
    /* Lists query * 64 + row wherever the key reaches the query's cutoff, and returns how many. */
    int (*filter)(uint16_t *candidates, const uint8_t *panel, int groups, const int8_t *codes, const coded_query *coded,
                  int count);
    /* The 64 keys of one query. */
    void (*keys)(float *keys, const uint8_t *panel, int groups, const int8_t *codes, const coded_query *coded);
} search_kernels;

static inline int search_groups(int dim) { return (dim + 3) / 4; }
static inline size_t search_panel_bytes(int dim) { return (size_t)GROUP_BYTES * (1 + search_groups(dim)); }

static inline int32_t search_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

FV_DECLARE_KERNELS(search)
#endif
