"""Turning text and token lists into the blocks that `WordTable.scan` splits."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

import unicodedata


cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL


cdef enum:
    CODE_BITS = 0x1FFFFF
    BREAK = 1 << 24  # Ends a word.
    LETTER = 1 << 25  # Starts or continues a word.
    MARK = 1 << 26  # Only continues a word.
    IN_CONTEXT = 1 << 27  # Its lower case depends on its neighbours, or is several characters.

# For each code point, its kind and what is written for it; zero until first met.
cdef uint32_t characters[0x110000]


cdef uint32_t describe(uint32_t code) noexcept:
    character = chr(code)
    category = unicodedata.category(character)[0]
    lower = character.lower()
    if character == "\N{GREEK CAPITAL LETTER SIGMA}" or len(lower) > 1:
        characters[code] = IN_CONTEXT
    elif category in "LN":
        characters[code] = LETTER | ord(lower)
    elif category == "M" or character in "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}":
        characters[code] = MARK | code
    else:
        characters[code] = BREAK | ord("\n" if character in "\r\n" else " ")
    return characters[code]


for _code in range(128):
    describe(_code)


cdef inline uint8_t* put_utf8(uint8_t* out, uint32_t code) noexcept nogil:
    cdef int k, tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[0] = <uint8_t>(0xFF80 >> tail | code >> 6 * tail) if tail else <uint8_t>code
    for k in range(1, tail + 1):
        out[k] = 0x80 | (code >> 6 * (tail - k)) & 0x3F
    return out + tail + 1


cdef Py_ssize_t fold(const uint8_t* text, Py_ssize_t size, uint8_t* start) noexcept nogil:
    """Returns the bytes written, or -1 on meeting a character that needs its context."""
    cdef uint8_t* out = start
    cdef Py_ssize_t i = 0
    cdef uint32_t code, entry = BREAK, before
    cdef int tail
    while i < size:
        code = text[i]
        i += 1
        if code < 0x80:
            entry = characters[code]
            out[0] = <uint8_t>entry
            out += 1
            continue
        tail = 1 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x3F >> tail
        while tail and i < size:
            code = code << 6 | text[i] & 0x3F
            i += 1
            tail -= 1
        code = min(code, 0x10FFFF)
        before, entry = entry, characters[code]
        if not entry:
            with gil:
                entry = describe(code)
        if entry & IN_CONTEXT:
            return -1
        if entry & MARK and before & BREAK:
            entry = characters[32]
        out = put_utf8(out, entry & CODE_BITS)
    return out - start


def fold_words(bytes text not None):
    """UTF-8 text in lower case, with a space for each character that is not in a word. Line ends stay."""
    cdef const uint8_t* source = text
    cdef Py_ssize_t written, size = len(text)
    cdef uint8_t* out = <uint8_t*>PyMem_Malloc(2 * size + 4)  # Lower case can take three bytes for two.
    if not out:
        raise MemoryError
    try:
        with nogil:
            written = fold(source, size, out)
        if written >= 0:
            return out[:written]
    finally:
        PyMem_Free(out)
    return fold_words(text.decode("utf-8", "surrogatepass").lower().encode("utf-8", "surrogatepass"))


def pack_tokens(list tokens not None, bytearray block not None, bint ends_line):
    """Append the tokens, each followed by 0xFF, and 0xFE for a line end: UTF-8 uses neither byte."""
    cdef Py_ssize_t size, total = ends_line, used = len(block)
    cdef const char* text
    cdef char* out
    for token in tokens:
        PyUnicode_AsUTF8AndSize(token, &size)
        total += size + 1
    PyByteArray_Resize(block, used + total)
    out = PyByteArray_AS_STRING(block) + used
    for token in tokens:
        text = PyUnicode_AsUTF8AndSize(token, &size)
        memcpy(out, text, size)
        out[size] = <char>0xFF
        out += size + 1
    if ends_line:
        out[0] = <char>0xFE
