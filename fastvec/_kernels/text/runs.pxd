from libc.stdint cimport uint8_t, uint32_t

from fastvec._kernels.text.wordrows cimport WordRows, wk_key


cdef extern from "runs.h" nogil:
    enum: MAX_SUMMED_ROWS
    ctypedef struct runs_kernels:
        size_t (*find)(const uint8_t*, size_t, uint32_t, uint32_t*) noexcept nogil
        void (*sum)(double*, const float**, int, int, float*) noexcept nogil

cdef enum:
    ASK_PYTHON = 0  # What `resolve` returns for a run that it leaves to `resolve_slowly`.
    TOKEN_END = 0xFF  # A run that ends in this byte is a token from a list, which must not be split.
    MAX_TABLE_SLOTS = 1 << 19  # Of 16 bytes, up to three quarters of them in use.
    MAX_ARENA_WORDS = 5 << 20  # Of 4 bytes. A table that has more is emptied before the next window.
    MAX_KEY_WORDS = 1 << 20

cdef struct Arena:
    uint32_t* words
    size_t used, capacity

# What one thread works with. It outlives the call, so that the next finds its runs remembered.
cdef struct Worker:
    const runs_kernels* kernels
    Arena arena  # For `resolve`. It may move whenever it grows, and is emptied only between two calls of `add`.
    void* state  # `state_bytes` for the subclass, zero at the start of a call.
    void* output  # What `read` was given.
    bint failed  # For want of memory, or with an exception in Python. What `resolve` then returns is not used.
    wk_key* slots
    size_t slot_count, remembered, least_slots
    Arena keys, buffer
    uint32_t* edges
    uint32_t* values
    uint32_t* waiting


cdef class RunReader:
    cdef uint32_t controls  # Bit b says whether the byte b < 32 separates runs, as a space does.
    cdef size_t state_bytes
    cdef bint drops_byte_order_mark
    cdef WordRows words  # If set, it is prefetched for `resolve`.
    cdef list idle

    # Any value but ASK_PYTHON and 2^32 - 1, such as a place in the arena. The run is readable for 64 bytes beyond.
    cdef uint32_t resolve(self, Worker* worker, const uint8_t* run, size_t length) noexcept nogil
    # Writes the value of each run, with the GIL.
    cdef int resolve_slowly(self, Worker* worker, list runs, bint are_tokens, uint32_t* values) except -1
    # The next runs of a text. Run i is text[edges[2 i] : edges[2 i + 1]]; what precedes it stays readable.
    cdef void add(
        self, Worker* worker, const uint32_t* values, size_t count, const uint8_t* text, const uint32_t* edges
    ) noexcept nogil
    # The end of text number `index`, for which `add` was called any number of times.
    cdef void finish(self, Worker* worker, Py_ssize_t index) noexcept nogil
    # Each text is a str, or the bytes that `pack_words` makes of tokens. No one else may change the list meanwhile.
    cdef int read(self, list texts, void* output, int threads) except -1


# Room for `count` more words at `words + used`, which the caller then moves on; NULL, and `failed`, without memory.
cdef uint32_t* reserve(Worker* worker, Arena* arena, size_t count) noexcept nogil
