/* Preloaded into Python, this adds up the CPU time that more cores could not share. It reads clocks, and does not sample.
 *
 * CPython signals one condition variable when it takes the GIL and another when it drops it, which gives each hold.
 * A step's width is the caller plus the threads started since it was last alone. By Amdahl's law, work that is shared by
 * k of n threads takes as long as if (n / k - 1) / (n - 1) of it were serial, and that much of it is counted.
 * Threads that wait for each other use no CPU time, so waiting is not seen. */
#define _GNU_SOURCE
#include <Python.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { ALL, GIL, LOCKS, NARROW, KINDS };

static int (*real_signal)(pthread_cond_t *);
static int (*real_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static pthread_cond_t *taken, *dropped;
static _Thread_local pthread_cond_t *last_signalled;
static _Thread_local long long since_ns;
static _Thread_local int has_gil, locks_held;
static atomic_llong held_ns[KINDS];

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER; /* Protects all that follows. */
static pthread_key_t ending;
static int wanted, helpers, width = 1;
static long long totals_ns[KINDS];

__attribute__((constructor)) static void find_originals(void) {
    real_signal = dlvsym(RTLD_NEXT, "pthread_cond_signal", "GLIBC_2.3.2"); /* x86-64 has an older one too. */
    if (!real_signal) real_signal = dlsym(RTLD_NEXT, "pthread_cond_signal");
    real_create = dlsym(RTLD_NEXT, "pthread_create");
}

static long long now_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Book this thread's time since its last change of state. */
static void book(void) {
    const long long now = now_ns(CLOCK_THREAD_CPUTIME_ID);
    if (has_gil || locks_held) held_ns[has_gil ? GIL : LOCKS] += now - since_ns;
    since_ns = now;
}

/* Book the process's time since the width last changed. */
static void settle(void) {
    const long long all = now_ns(CLOCK_PROCESS_CPUTIME_ID), gil = held_ns[GIL], locks = held_ns[LOCKS];
    const long long unlocked = all - gil - locks - (totals_ns[ALL] - totals_ns[GIL] - totals_ns[LOCKS]);
    if (width < wanted) totals_ns[NARROW] += unlocked * ((double)wanted / width - 1) / (wanted - 1);
    totals_ns[ALL] = all, totals_ns[GIL] = gil, totals_ns[LOCKS] = locks;
}

static void count_helper(int change) {
    if (has_gil || locks_held) book();
    pthread_mutex_lock(&guard);
    helpers += change;
    if (change > 0 || !helpers) settle(), width = helpers ? width + 1 : 1;
    pthread_mutex_unlock(&guard);
}

int pthread_cond_signal(pthread_cond_t *condition) {
    last_signalled = condition;
    if (condition == taken || condition == dropped) book(), has_gil = condition == taken;
    return real_signal(condition);
}

typedef struct {
    void *(*function)(void *), *argument;
} call;

static void end_helper(void *start) { free(start), count_helper(-1); }

static void *run_helper(void *start) {
    pthread_setspecific(ending, start);
    return ((call *)start)->function(((call *)start)->argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    if (!wanted) return real_create(thread, attributes, function, argument);
    call *start = malloc(sizeof(call));
    *start = (call){function, argument};
    count_helper(1);
    const int failure = real_create(thread, attributes, run_helper, start);
    if (failure) end_helper(start);
    return failure;
}

/* Python calls the rest, with the GIL. Weak, so that its child processes can load this too. */
#pragma weak PyEval_SaveThread
#pragma weak PyEval_RestoreThread

int serial_start(int threads) {
    PyThreadState *state = PyEval_SaveThread();
    pthread_cond_t *on_drop = last_signalled;
    PyEval_RestoreThread(state);
    taken = last_signalled, dropped = on_drop;
    book(), has_gil = 1;
    pthread_key_create(&ending, end_helper);
    wanted = threads;
    return taken && dropped && taken != dropped;
}

void serial_hold(int change) { locks_held += change; }

void serial_read(double *seconds) {
    book();
    pthread_mutex_lock(&guard);
    settle();
    for (int kind = 0; kind < KINDS; kind++) seconds[kind] = totals_ns[kind] / 1e9;
    pthread_mutex_unlock(&guard);
}

/* Leave out the time since `serial_read`, which was the measurement's own. */
void serial_resume(void) { since_ns = now_ns(CLOCK_THREAD_CPUTIME_ID); }
