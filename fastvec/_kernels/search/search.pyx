"""Exact top-k cosine search: panels of 8-bit codes pick candidates, whose float rows are then scored in doubles.

search.h derives the bound that makes this exact. Without codes, every row is a candidate.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int8_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from fastvec._kernels.crew cimport run_crew
from fastvec._kernels.isa cimport selected
from fastvec._kernels.search.topk cimport entry_of, replace_worst, row_of, score_of

import numpy as np

cdef extern from "search.h" nogil:
    enum:
        PANEL_ROWS
        MAX_CODED_DIM
        MAX_FILTERED
    ctypedef struct coded_query:
        double step, slack
        float cutoff
    ctypedef struct search_kernels:
        double (*cosine)(const float*, const double*, size_t) noexcept nogil
        int (*normalize)(double*, size_t) noexcept nogil
        double (*encode_panel)(uint8_t*, const float*, int, int) noexcept nogil
        void (*encode_query)(int8_t*, coded_query*, const double*, int, double) noexcept nogil
        int (*filter)(uint16_t*, const uint8_t*, int, const int8_t*, const coded_query*, int) noexcept nogil
        void (*keys)(float*, const uint8_t*, int, const int8_t*, const coded_query*) noexcept nogil
    const search_kernels* search_for(int isa)
    int search_groups(int dim)
    size_t search_panel_bytes(int dim)
    void fv_prefetch(const void*)

cdef enum:
    PIECE_VALUES = 1 << 18  # Where threads share rows: small, so that they finish together.
    QUERIES_TO_SPLIT = 24  # From this many queries a thread, threads share queries, and each has one heap.
    TILE_MULTIPLE = 12  # A whole number of tiles on every instruction set.
    QUERIES_A_STEP = 32

cdef double MUL_EPSILON = 1e-6

PANEL = PANEL_ROWS
MAX_DIM = MAX_CODED_DIM


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef class Codes:
    """Room for the codes of a matrix, which `encode` fills."""

    cdef const float[:, ::1] matrix
    cdef object memory
    cdef uint8_t* panels
    cdef double[::1] errors
    cdef Py_ssize_t first_panel, stop
    cdef readonly Py_ssize_t rows
    cdef readonly double error

    def __init__(self, const float[:, ::1] matrix):
        self.matrix, self.rows = matrix, matrix.shape[0]
        self.memory = np.empty(ceil_div(self.rows, PANEL_ROWS) * search_panel_bytes(matrix.shape[1]) + 64, np.uint8)
        cdef uint8_t[::1] memory = self.memory
        self.panels = &memory[-<size_t>&memory[0] % 64]

    def encode(self, Py_ssize_t start, Py_ssize_t stop, int threads):
        """Code rows [start, stop), from a panel's start. Returns whether all rows so far were finite."""
        self.first_panel, self.stop, self.errors = start // PANEL_ROWS, stop, np.zeros(threads)
        run_crew(encode_piece, <void*>self, ceil_div(stop - start, PANEL_ROWS), threads)
        self.error = max(self.error, max(self.errors))
        return self.error < INFINITY


cdef void encode_piece(void* job, Py_ssize_t piece, int worker) noexcept nogil:
    cdef Py_ssize_t panel = (<Codes>job).first_panel + piece, dim = (<Codes>job).matrix.shape[1]
    cdef double error = search_for(selected()).encode_panel(
        (<Codes>job).panels + panel * search_panel_bytes(dim),
        &(<Codes>job).matrix[panel * PANEL_ROWS, 0],
        min(<Py_ssize_t>PANEL_ROWS, (<Codes>job).stop - panel * PANEL_ROWS),
        dim,
    )
    if error > (<Codes>job).errors[worker]:
        (<Codes>job).errors[worker] = error


cdef struct Job:
    const search_kernels* kernels
    const float* matrix
    const uint8_t* panels  # Null without codes.
    double error
    Py_ssize_t dim, code_bytes, k
    # A question has one query, or for 3CosMul the three b, c and -a.
    Py_ssize_t questions, queries
    bint multiply, damaged
    double* units
    int8_t* codes
    coded_query* coded  # A zero query has an infinite cutoff.
    # `shares` heaps for each question, `share_size` entries apart: one a worker if they share rows, else one.
    uint64_t* heaps
    Py_ssize_t shares, share_size
    # The rows of this scan, and how they and the questions are cut into pieces.
    Py_ssize_t start, stop, piece_rows, piece_questions
    float* scores
    int64_t* ids


cdef class Search:
    """The k best rows for each row of `queries`, which is overwritten. With `multiply`, for 3CosMul of b, c, a."""

    cdef Job job
    cdef int threads
    cdef tuple owned

    def __init__(
        self, const float[:, ::1] matrix, Codes codes, double[:, ::1] queries, Py_ssize_t k, int threads, bint multiply
    ):
        cdef Job* job = &self.job
        self.threads = threads
        job.kernels, job.matrix, job.dim = search_for(selected()), &matrix[0, 0], matrix.shape[1]
        job.k, job.multiply, job.units, job.queries = k, multiply, &queries[0, 0], queries.shape[0]
        job.questions = 1 if multiply else job.queries
        if codes is not None:
            job.panels, job.error, job.code_bytes = codes.panels, codes.error, 4 * search_groups(job.dim)
        job.shares = 1 if job.questions >= QUERIES_TO_SPLIT * threads else threads
        job.share_size = job.questions * k + 8  # A cache line apart.
        cdef Py_ssize_t entries = job.shares * job.share_size
        cdef uint64_t[::1] memory = np.zeros(
            entries + ceil_div(job.queries * (sizeof(coded_query) + job.code_bytes), 8), np.uint64
        )
        job.heaps, job.coded = &memory[0], <coded_query*>&memory[entries]
        job.codes = <int8_t*>(job.coded + job.queries)
        self.owned = (matrix.base, codes, queries.base, memory.base)
        run_crew(prepare_piece, job, ceil_div(job.queries, QUERIES_A_STEP), threads)

    def scan(self, Py_ssize_t start, Py_ssize_t stop):
        """Offer rows [start, stop), from a panel's start. Returns whether they were finite."""
        cdef Job* job = &self.job
        cdef Py_ssize_t teams = self.threads // job.shares
        cdef Py_ssize_t largest = MAX_FILTERED // TILE_MULTIPLE * TILE_MULTIPLE
        cdef Py_ssize_t chunks = teams * ceil_div(job.questions, teams * largest)
        job.start, job.stop = start, stop
        job.piece_questions = TILE_MULTIPLE * ceil_div(job.questions, TILE_MULTIPLE * chunks)
        job.piece_rows = stop - start if job.shares == 1 else PANEL_ROWS * ceil_div(PIECE_VALUES, PANEL_ROWS * job.dim)
        chunks = ceil_div(job.questions, job.piece_questions)
        run_crew(scan_piece, job, chunks * ceil_div(stop - start, job.piece_rows), self.threads)
        return not job.damaged

    def finish(self, float[:, ::1] scores, int64_t[:, ::1] ids):
        """Write each question's answers, best first; 0 and -1 for a zero query."""
        self.job.scores, self.job.ids = &scores[0, 0], &ids[0, 0]
        run_crew(finish_piece, &self.job, ceil_div(self.job.questions, QUERIES_A_STEP), self.threads)


cdef void prepare_piece(void* shared, Py_ssize_t piece, int worker) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef Py_ssize_t query, j
    cdef double* unit
    for query in range(piece * QUERIES_A_STEP, min(job.queries, (piece + 1) * QUERIES_A_STEP)):
        unit = job.units + query * job.dim
        if job.multiply and query == 2:  # An upper bound for -a is a lower one for a.
            for j in range(job.dim):
                unit[j] = -unit[j]
        if not job.kernels.normalize(unit, job.dim):
            job.coded[query].cutoff = INFINITY
        elif job.panels:
            job.kernels.encode_query(job.codes + query * job.code_bytes, job.coded + query, unit, job.dim, job.error)


cdef inline double cosine(Job* job, Py_ssize_t query, Py_ssize_t row) noexcept nogil:
    return job.kernels.cosine(job.matrix + row * job.dim, job.units + query * job.dim, job.dim)


cdef inline bint offer(Job* job, uint64_t* heap, double score, Py_ssize_t row) noexcept nogil:
    cdef uint64_t entry = entry_of(<float>score, row)
    if isnan(score):
        job.damaged = True
    elif entry > heap[0]:
        replace_worst(heap, job.k, entry)
        return True
    return False


cdef void scan_piece(void* shared, Py_ssize_t piece, int worker) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef Py_ssize_t chunks = ceil_div(job.questions, job.piece_questions)
    cdef Py_ssize_t first = piece % chunks * job.piece_questions, start = job.start + piece // chunks * job.piece_rows
    cdef Py_ssize_t count = min(job.piece_questions, job.questions - first)
    cdef Py_ssize_t stop = min(job.stop, start + job.piece_rows)
    cdef uint64_t* heaps = job.heaps + worker % job.shares * job.share_size + first * job.k
    if job.multiply:
        scan_products(job, heaps, start, stop)
    elif job.panels:
        scan_codes(job, heaps, first, count, start, stop)
    else:
        scan_floats(job, heaps, first, count, start, stop)


cdef void scan_floats(
    Job* job, uint64_t* heaps, Py_ssize_t first, Py_ssize_t count, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t row, i
    for row in range(start, stop):
        for i in range(count):
            if job.coded[first + i].cutoff < INFINITY:
                offer(job, heaps + i * job.k, cosine(job, first + i, row), row)


cdef inline void raise_cutoff(coded_query* query, const uint64_t* heap) noexcept nogil:
    query.cutoff = <float>((score_of(heap[0]) - query.slack) / query.step)


cdef void scan_codes(
    Job* job, uint64_t* heaps, Py_ssize_t first, Py_ssize_t count, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef coded_query coded[MAX_FILTERED]
    cdef uint16_t candidates[MAX_FILTERED * PANEL_ROWS]
    cdef Py_ssize_t panel, i, found, query, row, line
    cdef const uint8_t* codes
    memcpy(coded, job.coded + first, count * sizeof(coded_query))
    for query in range(count):
        if coded[query].cutoff < INFINITY:
            raise_cutoff(coded + query, heaps + query * job.k)
    for panel in range(start // PANEL_ROWS, ceil_div(stop, PANEL_ROWS)):
        codes = job.panels + panel * search_panel_bytes(job.dim)
        found = job.kernels.filter(
            candidates, codes, job.code_bytes // 4, job.codes + first * job.code_bytes, coded, count
        )
        if found < PANEL_ROWS:  # Scattered rows come from memory, so ask for them all before waiting for one.
            for i in range(found):
                for line in range(ceil_div(job.dim, 16)):
                    fv_prefetch(job.matrix + (panel * PANEL_ROWS + candidates[i] % PANEL_ROWS) * job.dim + 16 * line)
        for i in range(found):
            query, row = candidates[i] // PANEL_ROWS, panel * PANEL_ROWS + candidates[i] % PANEL_ROWS
            if row < stop and offer(job, heaps + query * job.k, cosine(job, first + query, row), row):
                raise_cutoff(coded + query, heaps + query * job.k)


cdef inline double product(const double* cosines) noexcept nogil:
    """3CosMul, from the cosines with b, c and -a. It grows with each."""
    return (1 + cosines[0]) / 2 * (1 + cosines[1]) / 2 / (max(0.0, 1 - cosines[2]) / 2 + MUL_EPSILON)


cdef void scan_products(Job* job, uint64_t* heap, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef float keys[3][PANEL_ROWS]
    cdef double cosines[3]
    cdef Py_ssize_t row, i
    cdef const uint8_t* codes
    for row in range(start, stop):
        if job.panels:
            if row % PANEL_ROWS == 0:
                codes = job.panels + row // PANEL_ROWS * search_panel_bytes(job.dim)
                for i in range(3):
                    job.kernels.keys(keys[i], codes, job.code_bytes // 4, job.codes + i * job.code_bytes, job.coded + i)
            for i in range(3):
                cosines[i] = keys[i][row % PANEL_ROWS] * job.coded[i].step + job.coded[i].slack
            if product(cosines) < score_of(heap[0]):
                continue
        for i in range(3):
            cosines[i] = cosine(job, i, row)
        offer(job, heap, product(cosines), row)


cdef void finish_piece(void* shared, Py_ssize_t piece, int worker) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef Py_ssize_t question, share, i
    cdef uint64_t* heap
    for question in range(piece * QUERIES_A_STEP, min(job.questions, (piece + 1) * QUERIES_A_STEP)):
        heap = job.heaps + question * job.k
        for share in range(1, job.shares):
            for i in range(share * job.share_size, share * job.share_size + job.k):
                if heap[i] > heap[0]:
                    replace_worst(heap, job.k, heap[i])
        for i in reversed(range(job.k)):
            job.scores[question * job.k + i] = score_of(heap[0]) if heap[0] else 0
            job.ids[question * job.k + i] = row_of(heap[0]) if heap[0] else -1
            replace_worst(heap, i, heap[i])
