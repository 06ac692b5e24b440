"""GloVe's AdaGrad pass; glove.h gives the rule and the layout."""

from libc.stdint cimport uint32_t

from fastvec._kernels.isa cimport selected

cdef extern from "glove.h" nogil:
    ctypedef struct glove_record:
        pass
    ctypedef struct glove_weights:
        float* words
        float* contexts
        float* word_biases
        float* context_biases
        int dim
        float rate
    ctypedef struct glove_kernels:
        double (*train)(const glove_weights*, const glove_record*, size_t) noexcept nogil
    const glove_kernels* glove_for(int isa)


def train(float[:, :, :, ::1] rows, float[:, :, ::1] biases, const uint32_t[:, ::1] records, int dim, float rate):
    """Apply the records in order, and return the sum of their losses.

    `rows` is [word | context][slot][weights | sums][width] and `biases` is [word | context][slot][bias | sum].
    """
    cdef const glove_kernels* kernels = glove_for(selected())
    cdef glove_weights weights = glove_weights(
        &rows[0, 0, 0, 0], &rows[1, 0, 0, 0], &biases[0, 0, 0], &biases[1, 0, 0], dim, rate
    )
    cdef double loss
    with nogil:
        loss = kernels.train(&weights, <const glove_record*>&records[0, 0], records.shape[0])
    return loss
