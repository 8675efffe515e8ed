/* A pool in which the caller works too, and steals whatever a late worker has not begun. It therefore never
 * waits for a thread that the system has not scheduled, which keeps it fast on an oversubscribed machine. */
#include "kernels/cpu/parallel.h"

#include "tensor/error.h"
#include "tensor/layout.h"
#include "tensor/pool.h"
#include "tensor/thread.h"

#include <cotan/device.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <unistd.h>

/* A waiting thread pauses for some tens of microseconds, then yields for some hundreds, then sleeps. */
enum { MOST_THREADS = 256, PAUSES = 1000, YIELDS = 1000, MOST_TASKS = 1 << 30 };
enum { KEPT_SCRATCH = 2 << 20, KERNEL_SCRATCH = 512 << 10 };

typedef struct {
    alignas(CACHE_LINE) _Atomic uint64_t unclaimed; /* tasks from the low half up to the high half */
    _Atomic bool asleep;
    sem_t wake;
} Worker;

/* Valid for a thread from when it claims a task until it reports it finished. */
typedef struct {
    Task *task;
    void *job;
    int64_t first;
    char *scratch;
    size_t scratch_bytes;
    femode_t float_mode;
} Work;

static struct {
    alignas(CACHE_LINE) Work work;
    _Atomic int taking_part;
    alignas(CACHE_LINE) _Atomic int64_t finished;
    alignas(CACHE_LINE) _Atomic bool busy;
    _Atomic int wanted;
    int started; /* threads besides the caller, which is worker 0 */
    char *scratch;
    size_t scratch_bytes;
    Worker workers[MOST_THREADS];
} team;

static void wait_a_moment(int round) {
    if (round >= PAUSES) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static bool has_tasks(uint64_t range) {
    return (uint32_t)range < range >> 32;
}

/* An owner takes from the front and a thief from the back. -1 if there is none left. */
static int64_t claim(Worker *owner, bool steal) {
    uint64_t range = atomic_load_explicit(&owner->unclaimed, memory_order_relaxed);
    while (has_tasks(range))
        if (atomic_compare_exchange_weak(&owner->unclaimed, &range, steal ? range - (1ULL << 32) : range + 1))
            return steal ? (int64_t)(range >> 32) - 1 : (uint32_t)range;
    return -1;
}

static int64_t run_tasks(int self) {
    const Work *work = &team.work;
    int64_t done = 0;
    for (int i = 0, count = team.taking_part; i < count; i++) {
        Worker *owner = &team.workers[(self + i) % count];
        for (int64_t index; (index = claim(owner, i > 0)) >= 0; done++) {
            /* Rounding and flushing must not depend on which thread got the task. */
            if (self && !done)
                fesetmode(&work->float_mode);
            char *scratch = work->scratch ? work->scratch + (size_t)self * work->scratch_bytes : NULL;
            work->task(work->job, work->first + index, scratch);
        }
    }
    return done;
}

static void *work_forever(void *argument) {
    Worker *self = argument;
    for (int round = 0;; round++) {
        if (has_tasks(self->unclaimed)) {
            team.finished += run_tasks((int)(self - team.workers));
            round = 0;
        } else if (round < PAUSES + YIELDS) {
            wait_a_moment(round);
        } else {
            self->asleep = true;
            if (!has_tasks(self->unclaimed) || !atomic_exchange(&self->asleep, false))
                sem_wait(&self->wake);
            round = 0;
        }
    }
    return NULL;
}

/* Returns how many threads there are, up to wanted. Workers leave all signals to the program's own
 * threads. */
static int start_workers(int wanted) {
    while (team.started + 1 < wanted) {
        Worker *worker = &team.workers[team.started + 1];
        sem_init(&worker->wake, 0, 0);
        sigset_t all, previous;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &previous);
        pthread_t thread;
        int failure = pthread_create(&thread, NULL, work_forever, worker);
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
        if (failure)
            return team.started + 1;
        pthread_detach(thread);
        team.started++;
    }
    return wanted;
}

static void share_out(int64_t count, int threads) {
    team.finished = 0;
    team.taking_part = threads;
    for (int i = threads - 1; i >= 0; i--) {
        Worker *worker = &team.workers[i];
        worker->unclaimed = (uint64_t)(count * (i + 1) / threads) << 32 | (uint64_t)(count * i / threads);
        if (worker->asleep && atomic_exchange(&worker->asleep, false))
            sem_post(&worker->wake);
    }
    int64_t left = count - run_tasks(0);
    for (int round = 0; team.finished < left; round += round < PAUSES)
        wait_a_moment(round);
}

/* Inside a task of parallel_kernels: the scratch that its kernels have not taken. */
static THREAD_LOCAL struct { char *next, *end; } inner;

static ct_status run_alone(int64_t count, size_t scratch_bytes, Task *task, void *job) {
    const int64_t rounded = round_up((int64_t)scratch_bytes, CACHE_LINE);
    char *const own = inner.next && rounded <= inner.end - inner.next ? inner.next : NULL;
    char *scratch = own ? own : scratch_bytes ? pool_take(scratch_bytes) : NULL;
    if (scratch_bytes && !scratch)
        return CT_ERR_MEMORY;
    if (own)
        inner.next += rounded;
    for (int64_t index = 0; index < count; index++)
        task(job, index, scratch);
    if (own)
        inner.next = own;
    else
        pool_give(scratch, scratch_bytes);
    return CT_OK;
}

static bool resize_scratch(size_t bytes_each) {
    pool_give(team.scratch, team.scratch_bytes);
    team.scratch_bytes = bytes_each * (size_t)(team.started + 1);
    team.scratch = bytes_each ? pool_take(team.scratch_bytes) : NULL;
    team.scratch_bytes = team.scratch ? team.scratch_bytes : 0;
    return team.scratch != NULL;
}

static ct_status run_together(int64_t count, size_t scratch_bytes, Task *task, void *job, int threads) {
    /* Scratch of the usual size stays in place from job to job, and so in its own thread's cache. */
    size_t bytes_each = (size_t)round_up((int64_t)scratch_bytes, KEPT_SCRATCH);
    if (team.scratch_bytes < bytes_each * (size_t)(team.started + 1) && !resize_scratch(bytes_each))
        return CT_ERR_MEMORY;
    for (int64_t first = 0; first < count; first += MOST_TASKS) {
        team.work = (Work){task, job, first, team.scratch, bytes_each};
        fegetmode(&team.work.float_mode);
        share_out(min64(count - first, MOST_TASKS), threads);
    }
    if (bytes_each > KEPT_SCRATCH)
        resize_scratch(0);
    return CT_OK;
}

ct_status parallel_for(int64_t count, size_t scratch_bytes, Task *task, void *job) {
    int wanted = count > 1 ? (int)min64(threads_at_hand(), count) : 1;
    /* While another of the program's threads has the team, this one works alone. */
    if (wanted == 1 || atomic_exchange(&team.busy, true))
        return run_alone(count, scratch_bytes, task, job);
    ct_status status = run_together(count, scratch_bytes, task, job, start_workers(wanted));
    team.busy = false;
    return status;
}

typedef struct {
    Task *task;
    void *job;
    size_t scratch_bytes;
} Outer;

static void outer_task(void *job, int64_t index, void *scratch) {
    const Outer *outer = job;
    inner.next = (char *)scratch + outer->scratch_bytes, inner.end = inner.next + KERNEL_SCRATCH;
    outer->task(outer->job, index, scratch);
    inner.next = inner.end = NULL;
}

ct_status parallel_kernels(int64_t count, size_t scratch_bytes, Task *task, void *job) {
    Outer outer = {task, job, (size_t)round_up((int64_t)scratch_bytes, CACHE_LINE)};
    return count == 1 ? run_alone(count, scratch_bytes, task, job)
                      : parallel_for(count, outer.scratch_bytes + KERNEL_SCRATCH, outer_task, &outer);
}

int threads_at_hand(void) {
    return inner.next || this_thread.works_alone ? 1 : ct_threads();
}

int ct_threads(void) {
    if (!team.wanted) {
        cpu_set_t allowed;
        long cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                   : CPU_COUNT(&allowed);
        team.wanted = (int)max64(1, min64(cpus, MOST_THREADS));
    }
    return team.wanted;
}

ct_status ct_set_threads(int count) {
    if (count < 1 || count > MOST_THREADS)
        return FAIL(CT_ERR_ARGUMENT, "set_threads: %d is not between 1 and %d", count, MOST_THREADS);
    team.wanted = count;
    return CT_OK;
}

/* Threads do not survive a fork, so the child starts its own. */
static void forget_workers(void) {
    for (int i = 0; i <= team.started; i++) {
        team.workers[i].unclaimed = 0;
        team.workers[i].asleep = false;
    }
    team.started = 0;
    if (team.busy)
        team.scratch = NULL, team.scratch_bytes = 0;
    team.busy = false;
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}
