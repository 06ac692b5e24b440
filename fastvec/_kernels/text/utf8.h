/* A str's characters as UTF-8, without the GIL, and without the copy that Python would keep inside the str. */
#ifndef FV_UTF8_H
#define FV_UTF8_H
#include <Python.h>
#include <stdint.h>
#include <string.h>

#define FV_HIGH_BITS 0x8080808080808080ull

/* `width` is the bytes of a character, or 0 where the data is UTF-8 already. */
typedef struct {
    const void *data;
    Py_ssize_t length;
    int width;
} fv_chars;

static inline int fv_chars_of(PyObject *text, fv_chars *chars) {
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(text) < 0) return -1;
#endif
    chars->data = PyUnicode_DATA(text);
    chars->length = PyUnicode_GET_LENGTH(text);
    chars->width = PyUnicode_IS_ASCII(text) ? 0 : (int)PyUnicode_KIND(text);
    return 0;
}

static inline Py_ssize_t fv_most_bytes(const fv_chars *chars) {
    return chars->length * (chars->width == 4 ? 4 : chars->width + 1);
}

/* Returns the end of what it wrote. A lone surrogate takes three bytes, as with errors="surrogatepass". */
static inline uint8_t *fv_put_utf8(uint8_t *out, const fv_chars *chars) {
    const void *data = chars->data;
    const Py_ssize_t length = chars->length;
    const int width = chars->width;
    if (!width) return (uint8_t *)memcpy(out, data, (size_t)length) + length;
    for (Py_ssize_t i = 0; i < length; i++) {
        uint64_t eight;
        /* Most Latin text is ASCII with an accent here and there. */
        while (width == 1 && i + 8 < length && (memcpy(&eight, (const char *)data + i, 8), !(eight & FV_HIGH_BITS)))
            memcpy(out, &eight, 8), out += 8, i += 8;
        const uint32_t code = PyUnicode_READ(width, data, i);
        if (code < 0x80) {
            *out++ = (uint8_t)code;
            continue;
        }
        int tail = 1 + (code >= 0x800) + (code >= 0x10000);
        *out++ = (uint8_t)(0xFF80 >> tail | code >> 6 * tail);
        while (tail--) *out++ = 0x80 | (code >> 6 * tail & 0x3F);
    }
    return out;
}

#endif
