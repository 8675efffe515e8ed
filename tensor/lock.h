/* The process-wide locks. They live together so that a fork can take them all. */
#pragma once

/* A thread that holds one may take only later ones. */
typedef enum { LOCK_TAPE, LOCK_DEVICES, LOCK_HANDLES, LOCK_THREADS, LOCK_POOL, LOCK_COUNT } Lock;

void lock(Lock which);
void unlock(Lock which);
