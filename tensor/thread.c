#include "tensor/thread.h"

#include "tensor/error.h"
#include "tensor/handle.h"
#include "tensor/lock.h"
#include "tensor/slab.h"

#include <pthread.h>

THREAD_LOCAL Thread this_thread;

static pthread_key_t exit_key;
static pthread_once_t set_up = PTHREAD_ONCE_INIT;
static Thread *threads;
static uint32_t last_id;
static int64_t tensors_of_ended_threads[BACKEND_SLOTS];

/* Takes a thread off the list and keeps its counts. */
static void retire(Thread **link) {
    Thread *thread = *link;
    for (int slot = 0; slot < BACKEND_SLOTS; slot++)
        tensors_of_ended_threads[slot] += atomic_exchange(&thread->live_tensors[slot], 0);
    thread->id = 0;
    *link = thread->next;
}

static void on_thread_exit(void *thread) {
    handles_thread_exit();
    slab_thread_exit();
    error_thread_exit();
    lock(LOCK_THREADS);
    Thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    retire(link);
    unlock(LOCK_THREADS);
}

/* A forked child has one thread, and will reuse the others' thread-local memory. */
static void forget_other_threads(void) {
    for (Thread **link = &threads; *link;) {
        if (*link == &this_thread)
            link = &(*link)->next;
        else
            retire(link);
    }
}

static void install_hooks(void) {
    pthread_key_create(&exit_key, on_thread_exit);
    pthread_atfork(NULL, NULL, forget_other_threads);
}

void thread_enroll(void) {
    if (this_thread.id)
        return;
    pthread_once(&set_up, install_hooks);
    pthread_setspecific(exit_key, &this_thread);
    lock(LOCK_THREADS);
    this_thread.id = ++last_id;
    this_thread.next = threads;
    threads = &this_thread;
    unlock(LOCK_THREADS);
}

size_t live_tensors_on(const Backend *backend) {
    lock(LOCK_THREADS);
    int64_t total = tensors_of_ended_threads[backend->slot];
    for (const Thread *thread = threads; thread; thread = thread->next)
        total += thread->live_tensors[backend->slot];
    unlock(LOCK_THREADS);
    return total > 0 ? (size_t)total : 0;
}
