"""A shard's own copies of the rows that it touches in one step. They are made when it first asks for them."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

cdef extern from "isa.h" nogil:
    void fv_prefetch(const void*)

cdef enum:
    DRAFTS_AHEAD = 6

ctypedef struct Draft:
    float* inputs  # The model, whose rows are numbered through both matrices.
    float* outputs
    size_t input_count, stride
    float* rows
    uint32_t* sources  # The model's row for each of `rows`.
    uint32_t* places  # For each of the model's rows, 1 + its place in `rows`, or 0.
    uint32_t count, filled


cdef inline float* model_row(const Draft* draft, size_t row) noexcept nogil:
    cdef bint output = row >= draft.input_count
    return (draft.outputs if output else draft.inputs) + (row - output * draft.input_count) * draft.stride


cdef inline void fetch_row(const float* row, size_t stride) noexcept nogil:
    cdef size_t k
    for k in range(0, stride, 16):
        fv_prefetch(row + k)


cdef inline float* draft_row(Draft* draft, size_t row) noexcept nogil:
    """The copy has its values after the next `fill_draft`. No branch, since it could not be predicted."""
    cdef uint32_t place = draft.places[row], fresh = place == 0
    draft.sources[draft.count] = row
    draft.count += fresh
    place += fresh * draft.count
    draft.places[row] = place
    return draft.rows + (place - 1) * draft.stride


cdef inline void fill_draft(Draft* draft) noexcept nogil:
    cdef size_t place, ahead = draft.filled
    for place in range(draft.filled, draft.count):
        while ahead < min(place + DRAFTS_AHEAD, <size_t>draft.count):
            fetch_row(model_row(draft, draft.sources[ahead]), draft.stride)
            ahead += 1
        memcpy(draft.rows + place * draft.stride, model_row(draft, draft.sources[place]), draft.stride * sizeof(float))
    draft.filled = draft.count
