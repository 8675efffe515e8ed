/* Reference counts that any thread may change. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/single_threaded.h>

typedef _Atomic uint64_t RefCount;

static inline uint64_t ref_read(const RefCount *count) {
    return atomic_load_explicit((RefCount *)count, memory_order_acquire);
}

/* Returns the old count. Until the process starts a second thread, there is nobody to lock out. */
static inline uint64_t ref_add(RefCount *count, uint64_t amount) {
    if (!__libc_single_threaded)
        return atomic_fetch_add_explicit(count, amount, memory_order_acq_rel);
    uint64_t old = ref_read(count);
    atomic_store_explicit(count, old + amount, memory_order_relaxed);
    return old;
}

/* Gives up one reference, and whatever `amount` counts in the high half. Returns whether it was the last. A
 * sole owner has nobody to race with. */
static inline bool ref_drop(RefCount *count, uint64_t amount) {
    return (uint32_t)ref_read(count) == 1 || (uint32_t)ref_add(count, -amount) == 1;
}
