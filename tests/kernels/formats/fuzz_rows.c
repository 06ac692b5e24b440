/* Fuzzes the parsers of vector files. Build it with -fsanitize=address,undefined; run it as `fuzz_rows SEED ROUNDS`.
 * Every buffer has its exact size, so that one byte too far is caught. The C library is the reference for values. */
#include <math.h>

#include "vector_rows.h"

#define REQUIRE(condition, text) \
    if (!(condition)) printf("line %d: %s: %s\n", __LINE__, #condition, text), exit(1)

static uint64_t state;

static uint32_t draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static float any_float(void) {
    uint32_t bits = draw();
    if (draw() % 2) bits = (bits & 0x87FFFFFF) | 0x38000000;
    if (draw() % 8 == 0) bits &= 0xFFFFFFFF << draw() % 24;
    if ((bits & FLOAT_EXPONENT_BITS) == FLOAT_EXPONENT_BITS) bits &= 0x807FFFFF;
    float value;
    memcpy(&value, &bits, 4);
    return value;
}

static uint8_t *exact_copy(const char *text, size_t size) { return (uint8_t *)memcpy(malloc(size), text, size); }

/* Half of the numbers are a midpoint between two floats, cut off at some digit: the hard case for rounding. */
static int any_number(char *text) {
    const float value = any_float();
    const double exact = draw() % 2 ? value : ((double)value + nextafterf(value, 0)) / 2;
    const int digits = (int)(draw() % (draw() % 8 ? 22 : 140));
    return sprintf(text, draw() % 2 ? "%.*e" : draw() % 2 ? "%.*f" : "%+.*G", digits, exact);
}

static void mutate(char *text, int size) {
    static const char telling[] = " \t\n\r.-+eE0019\0\xff";
    text[draw() % (uint32_t)size] = draw() % 4 ? telling[draw() % (sizeof telling - 1)] : (char)draw();
}

static void check_parsing(void) {
    char text[256], *reference_end;
    const int size = any_number(text);
    if (draw() % 4 == 0) mutate(text, size);
    uint8_t *data = exact_copy(text, (size_t)size);
    float value;
    const float reference = strtof(text, &reference_end);
    const int valid = reference_end == text + size && isfinite(reference) && !strpbrk(text, " \t\n\v\f\rxX");
    REQUIRE((parse_decimal(data, data + size, &value) == data + size) == valid, text);
    REQUIRE(!valid || !memcmp(&value, &reference, 4), text);
    free(data);
}

static void check_formatting(void) {
    const float value = any_float();
    uint8_t *out = (uint8_t *)malloc(DECIMAL_MAX_BYTES);
    char text[DECIMAL_MAX_BYTES + 1] = {0};
    memcpy(text, out, (size_t)(format_decimal(value, out) - out));
    const float direct = strtof(text, NULL), through_double = (float)strtod(text, NULL);
    REQUIRE(!memcmp(&value, &direct, 4) && !memcmp(&value, &through_double, 4) && strpbrk(text, ".e"), text);
    free(out);
}

static void check_words(const uint8_t *data, int64_t size, const Span *spans, int64_t count) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(spans[i].start <= spans[i].word_end && spans[i].word_end < spans[i].end && spans[i].end <= size, "");
        bytes += spans[i].word_end - spans[i].start + 1;
    }
    uint8_t *words = (uint8_t *)malloc((size_t)bytes);
    REQUIRE(join_words(data, spans, count, words) == bytes, "");
    free(words);
}

static void check_rows(void) {
    static const char *const words[] = {"a", ". . .", "12", "caf\xc3", "1e5", "x 7"};
    char text[8192];
    const int dim = 1 + (int)(draw() % 4), rows = 1 + (int)(draw() % 4), damage = (int)(draw() % 4);
    int size = 0;
    for (int row = 0; row < rows; row++) {
        size += sprintf(text + size, "%s", words[draw() % 6]);
        for (int i = 0; i < dim; i++) {
            text[size++] = draw() % 8 ? ' ' : '\t';
            size += draw() % 8 ? sprintf(text + size, "%g", any_float() / 2) : sprintf(text + size, "%u", draw());
        }
        size += sprintf(text + size, draw() % 4 ? "\n" : " \r\n\n");
    }
    for (int i = 0; i < damage; i++) mutate(text, size);
    if (damage && draw() % 2) size = 1 + (int)(draw() % (uint32_t)size);
    uint8_t *data = exact_copy(text, (size_t)size);
    text[size] = 0;
    Span *spans = (Span *)calloc((size_t)rows, sizeof(Span));
    float *matrix = (float *)malloc((size_t)(rows * dim) * 4);

    const int64_t good = parse_text_rows(data, size, spans, find_text_rows(data, size, spans, rows).rows, matrix, dim);
    REQUIRE(damage || good == rows, text);
    check_words(data, size, spans, good);
    for (int64_t i = 0; i < good * dim; i++) REQUIRE(isfinite(matrix[i]), text);
    check_words(data, size, spans, parse_binary_rows(data, size, spans, rows, matrix, dim).rows);
    free(data), free(spans), free(matrix);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    state = strtoull(arguments[1], NULL, 10);
    for (long round = atol(arguments[2]); round > 0; round--) check_parsing(), check_formatting(), check_rows();
    return 0;
}
