/* A bounded cache of buffers for each device, so that a steady loop allocates nothing and touches no fresh
 * page. */
#pragma once

#include <cotan/error.h>

enum { CACHE_LINE = 64, FINEST_BINS = 4, POOL_BINS = 64 << FINEST_BINS };

typedef struct {
    void **buffers;
    uint32_t count, room;
    size_t capacity;
    uint64_t last_use;
} Bin;

typedef struct Pool {
    /* CT_ERR_MEMORY comes without a message, since the pool may still cure it. */
    ct_status (*allocate)(struct Pool *pool, size_t bytes, void **buffer);
    void (*release)(struct Pool *pool, void *buffer);
    const char *owner; /* for messages */
    size_t total_bytes, most_pooled_bytes;
    int fineness; /* there are 2^fineness sizes to each doubling */

    size_t taken, most_taken, cached;
    uint64_t clock;
    Bin *bins; /* POOL_BINS of them */
} Pool;

extern Pool host_pool;

/* Aligned to a cache line. NULL with the error set. */
void *pool_take_from(Pool *pool, size_t bytes);
/* bytes is what was asked for. NULL is ignored. */
void pool_give_to(Pool *pool, void *buffer, size_t bytes);
size_t pool_cached_bytes(Pool *pool);
void pool_trim(Pool *pool);

static inline void *pool_take(size_t bytes) {
    return pool_take_from(&host_pool, bytes);
}

static inline void pool_give(void *buffer, size_t bytes) {
    pool_give_to(&host_pool, buffer, bytes);
}
