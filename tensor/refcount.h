/* Reference counts that any thread may change. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef _Atomic uint64_t RefCount;

static inline void ref_add(RefCount *count, uint64_t amount) {
    atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static inline uint64_t ref_read(const RefCount *count) {
    return atomic_load_explicit((RefCount *)count, memory_order_acquire);
}

/* Whether that was the last reference. A sole owner has nobody to race with, and skips the locked write. */
static inline bool ref_drop(RefCount *count) {
    return ref_read(count) == 1 || atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}
