ctypedef void (*Work)(void* job, Py_ssize_t piece, int worker) noexcept nogil

# Call `work` for each piece on up to `threads` threads, without the GIL. The caller is worker 0.
cdef int run_crew(Work work, void* job, Py_ssize_t pieces, int threads) except -1
