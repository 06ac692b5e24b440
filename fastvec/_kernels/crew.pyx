"""Threads for jobs so short that starting a Python thread, or waiting for the GIL, would be much of their time.

Helpers are bare system threads, started for one job, so there is no pool to share between callers or to lose in a
fork. The caller starts at once and never waits for a helper that has taken no piece: a late one finds nothing left.
"""

from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)
from libc.stdlib cimport calloc, free

cdef extern from "pythread.h":
    void PyThread_free_lock(PyThread_type_lock lock) nogil  # Cython declares it as needing the GIL, but it does not.

cdef enum:
    POLLS = 5000  # The other threads are at most a piece behind, which is sooner than a sleeping thread wakes.

cdef struct Crew:
    Work work
    void* job
    PyThread_type_lock finished  # Held until every piece is done.
    PyThread_type_lock guard  # Protects the counters below.
    Py_ssize_t pieces, taken, done
    int workers, owners


cdef void acquire(PyThread_type_lock lock) noexcept nogil:
    cdef int _poll
    for _poll in range(POLLS):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(lock, WAIT_LOCK)


cdef void serve(Crew* crew, bint caller) noexcept nogil:
    cdef Py_ssize_t piece
    cdef int worker = 0
    acquire(crew.guard)
    if not caller:
        crew.workers += 1
        worker = crew.workers
    while crew.taken < crew.pieces:
        piece = crew.taken
        crew.taken += 1
        PyThread_release_lock(crew.guard)
        crew.work(crew.job, piece, worker)
        acquire(crew.guard)
        crew.done += 1
        if crew.done == crew.pieces:
            PyThread_release_lock(crew.finished)
    PyThread_release_lock(crew.guard)


cdef void destroy(Crew* crew) noexcept nogil:
    if crew.guard:
        PyThread_free_lock(crew.guard)
    if crew.finished:
        PyThread_free_lock(crew.finished)
    free(crew)


cdef void leave(Crew* crew) noexcept nogil:
    acquire(crew.guard)
    crew.owners -= 1
    cdef bint last = crew.owners == 0
    PyThread_release_lock(crew.guard)
    if last:
        destroy(crew)


cdef void help_out(void* crew) noexcept nogil:
    serve(<Crew*>crew, False)
    leave(<Crew*>crew)


cdef int run_crew(Work work, void* job, Py_ssize_t pieces, int threads) except -1:
    cdef int _helper, helpers = min(threads, pieces) - 1
    if pieces <= 0:
        return 0
    cdef Crew* crew = <Crew*>calloc(1, sizeof(Crew))
    if not crew:
        raise MemoryError
    crew.guard, crew.finished = PyThread_allocate_lock(), PyThread_allocate_lock()
    if not crew.guard or not crew.finished:
        destroy(crew)
        raise MemoryError
    crew.work, crew.job, crew.pieces, crew.owners = work, job, pieces, 1 + helpers
    PyThread_acquire_lock(crew.finished, WAIT_LOCK)
    for _helper in range(helpers):
        if <long>PyThread_start_new_thread(help_out, crew) == -1:
            leave(crew)  # The others do its share.
    with nogil:
        serve(crew, True)
        acquire(crew.finished)
        PyThread_release_lock(crew.finished)
        leave(crew)
    return 0
