from libc.stdint cimport uint32_t, uint64_t


# One cell of a sparse row. `amount` is a fixed-point count, or the bits of a float64 where the unit is 0.
cdef packed struct Entry:
    uint32_t column
    uint64_t amount


cdef union Amount:
    uint64_t fixed
    double real
