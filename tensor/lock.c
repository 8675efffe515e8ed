#include "tensor/lock.h"

#include <pthread.h>

static pthread_mutex_t mutexes[LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                              PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                              PTHREAD_MUTEX_INITIALIZER};

void lock(Lock which) {
    pthread_mutex_lock(&mutexes[which]);
}

void unlock(Lock which) {
    pthread_mutex_unlock(&mutexes[which]);
}

static void lock_all(void) {
    for (Lock which = 0; which < LOCK_COUNT; which++)
        lock(which);
}

static void unlock_all(void) {
    for (Lock which = 0; which < LOCK_COUNT; which++)
        unlock(which);
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
