/* Per-thread settings, and the clean-up when a thread ends. */
#pragma once

#include "tensor/backend.h"

/* The fastest TLS model. It draws on a small reserve under dlopen, so keep thread-local data small. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

typedef struct Thread {
    uint32_t id; /* 0 until enrolled */
    bool no_grad;
    bool watching;          /* for NaN and infinities */
    bool works_alone;       /* its kernels take no other threads */
    uint8_t level;          /* how many blocks of ct_recompute are running */
    ct_dtype autocast;      /* CT_NO_DTYPE when it is off */
    const Backend *backend; /* where tensors are created; NULL is the CPU */
    int64_t copies;         /* of each stacked storage, or 0 outside a stacked backward pass */
    uint32_t recording;     /* the id of the recording that ops go into, or 0 */
    struct Recorder *recorder;
    struct Profile *profile;
    struct Scratchpad *scratchpad; /* where kernels' scratch comes from, in place of the pool */
    /* Tensors made minus tensors freed here. Counting per thread spares every op a contended atomic. */
    _Atomic int64_t live_tensors[BACKEND_SLOTS];
    struct Thread *next;
} Thread;

extern THREAD_LOCAL Thread this_thread;

/* Whether even arithmetic on scalars must go through launch. */
static inline bool launches_all(void) {
    return this_thread.recording || this_thread.profile || this_thread.copies;
}

/* Gives the thread an id and arranges its clean-up. Call it before caching anything per thread. */
void thread_enroll(void);

static inline void thread_count_tensors(const Backend *backend, int change) {
    _Atomic int64_t *count = &this_thread.live_tensors[backend->slot];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

size_t live_tensors_on(const Backend *backend);
