/* The rows of vector files. No function reads outside the bytes it is given, whatever they are. */
#ifndef FASTVEC_VECTOR_ROWS_H
#define FASTVEC_VECTOR_ROWS_H

#include "decimals.h"

typedef struct {
    int64_t start, word_end, end; /* Offsets into the data. */
    int64_t line;                 /* Line feeds before the row; text only. */
} Span;

typedef struct {
    int64_t rows, bytes, lines; /* What was consumed. */
} Progress;

static inline int is_separator(uint8_t byte) { return byte == ' ' || byte == '\t'; }

static inline int is_padding(uint8_t byte) { return is_separator(byte) || byte == '\r'; }

/* Find up to `capacity` lines that end in a line feed and are not blank, and trim them. */
static inline Progress find_text_rows(const uint8_t *data, int64_t size, Span *spans, int64_t capacity) {
    Progress done = {0, 0, 0};
    while (done.rows < capacity && done.bytes < size) {
        const uint8_t *start = data + done.bytes;
        const uint8_t *end = (const uint8_t *)memchr(start, '\n', (size_t)(size - done.bytes));
        if (!end) break;
        done.bytes = end + 1 - data;
        while (end > start && is_padding(end[-1])) end--;
        while (start < end && is_separator(*start)) start++;
        if (start < end) {
            const Span span = {start - data, start - data, end - data, done.lines};
            spans[done.rows++] = span;
        }
        done.lines++;
    }
    return done;
}

/* Whether [p, end) is exactly `dim` numbers, each after a separator. Bytes up to `limit` may be looked at, so that
 * the last number is as quick as the rest; the byte at `end` is no part of a number. */
static inline int parse_numbers(const uint8_t *p, const uint8_t *end, const uint8_t *limit, float *row, int64_t dim) {
    for (int64_t i = 0; i < dim; i++) {
        if (p >= end || !is_separator(*p)) return 0;
        do p++;
        while (p < end && is_separator(*p));
        if (p == end || !(p = parse_decimal(p, limit, row + i))) return 0;
    }
    return p == end;
}

/* Whether any field of [p, end) is a number with a decimal fraction or an exponent. */
static inline int has_decimal_field(const uint8_t *p, const uint8_t *end) {
    while (p < end) {
        const uint8_t *const field = p;
        int marked = 0;
        float value;
        for (; p < end && !is_separator(*p); p++)
            marked |= (*p | 0x20) == 'e' || (*p == '.' && p + 1 < end && is_digit(p[1]));
        if (marked && parse_decimal(field, p, &value) == p) return 1;
        p += p < end;
    }
    return 0;
}

/* Parse the rows that find_text_rows found: the last `dim` fields are the numbers, and the rest is the word.
 * Sets each word_end. Returns how many rows come before the first bad one. */
static inline int64_t parse_text_rows(
    const uint8_t *data, int64_t size, Span *spans, int64_t count, float *matrix, int64_t dim
) {
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *const end = data + spans[i].end, *first_end = data + spans[i].start;
        while (first_end < end && !is_separator(*first_end)) first_end++;
        const uint8_t *word_end = first_end;
        if (!parse_numbers(word_end, end, data + size, matrix + i * dim, dim)) {
            word_end = end;
            for (int64_t field = 0; field < dim && word_end > first_end; field++) {
                while (word_end > first_end && !is_separator(word_end[-1])) word_end--;
                while (word_end > first_end && is_separator(word_end[-1])) word_end--;
            }
            if (has_decimal_field(first_end, word_end)) return i;
            if (!parse_numbers(word_end, end, data + size, matrix + i * dim, dim)) return i;
        }
        spans[i].word_end = word_end - data;
    }
    return count;
}

/* Copy up to `capacity` whole word2vec binary rows: any line feeds, the word, a space, `dim` floats. */
static inline Progress parse_binary_rows(
    const uint8_t *data, int64_t size, Span *spans, int64_t capacity, float *matrix, int64_t dim
) {
    Progress done = {0, 0, 0};
    while (done.rows < capacity) {
        while (done.bytes < size && data[done.bytes] == '\n') done.bytes++;
        if (done.bytes == size) break;
        const uint8_t *space = (const uint8_t *)memchr(data + done.bytes, ' ', (size_t)(size - done.bytes));
        if (!space || (data + size - (space + 1)) / 4 < dim) break;
        memcpy(matrix + done.rows * dim, space + 1, (size_t)dim * 4);
        const Span span = {done.bytes, space - data, space + 1 - data + dim * 4, 0};
        spans[done.rows++] = span;
        done.bytes = span.end;
    }
    return done;
}

/* Copy the rows' words, each followed by a line feed. Returns the bytes written. */
static inline int64_t join_words(const uint8_t *data, const Span *spans, int64_t count, uint8_t *out) {
    int64_t written = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = spans[i].word_end - spans[i].start;
        memcpy(out + written, data + spans[i].start, (size_t)length);
        written += length;
        out[written++] = '\n';
    }
    return written;
}

/* Write a row's numbers with `separator` between them, in at most dim * (DECIMAL_MAX_BYTES + 1) bytes. */
static inline int64_t format_numbers(const float *row, int64_t dim, uint8_t separator, uint8_t *out) {
    uint8_t *p = out;
    for (int64_t i = 0; i < dim; i++) {
        if (i) *p++ = separator;
        p = format_decimal(row[i], p);
    }
    return p - out;
}

#endif
