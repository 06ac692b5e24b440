# The instruction set in use, as the argument of a family's `NAME_for`.
cdef int selected() noexcept nogil
