from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t

cdef enum:
    FNV_PRIME = 16777619


cdef inline uint32_t hash_byte(uint32_t state, uint8_t byte) noexcept nogil:
    return (state ^ <uint32_t><int8_t>byte) * <uint32_t>FNV_PRIME  # fastText sign-extends each byte.


cdef inline uint32_t hash_bytes(const uint8_t* word, Py_ssize_t size) noexcept nogil:
    cdef uint32_t state = 2166136261U
    cdef Py_ssize_t i
    for i in range(size):
        state = hash_byte(state, word[i])
    return state


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline Py_ssize_t hash_ngrams_at(
    const uint8_t* word, Py_ssize_t size, Py_ssize_t start, int64_t min_n, int64_t max_n, int64_t* hashes
) noexcept nogil:
    """Count the n-grams that start at a byte of "<word>", and write their hashes unless `hashes` is null."""
    cdef Py_ssize_t end = start, n = 0, count = 0
    cdef uint32_t state = hash_bytes(word, 0)
    if continues(word[start]):
        return 0
    while end < size and n < max_n:
        state = hash_byte(state, word[end])
        end += 1
        if end < size and continues(word[end]):
            continue
        n += 1
        if n >= min_n and not (n == 1 and (start == 0 or end == size)):  # A bracket alone is no n-gram.
            if hashes:
                hashes[count] = state
            count += 1
    return count
