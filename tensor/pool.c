#include "tensor/pool.h"

#include "tensor/error.h"
#include "tensor/free_list.h"
#include "tensor/lock.h"

#include <stdlib.h>

enum { SPARE_BYTES = 32 << 20 };

/* At fineness 2, capacities are 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, ... cache lines. */
static Bin *bin_for(Pool *pool, size_t bytes) {
    size_t last_line = bytes ? (bytes - 1) / CACHE_LINE : 0;
    int shift = last_line >> pool->fineness ? 63 - pool->fineness - __builtin_clzll(last_line) : 0;
    Bin *bin = &pool->bins[((size_t)shift << pool->fineness) + (last_line >> shift)];
    bin->capacity = (((last_line >> shift) + 1) << shift) * CACHE_LINE;
    bin->last_use = ++pool->clock;
    return bin;
}

/* Lets AddressSanitizer see a use of any but the first `bytes`. */
static void expose(const Pool *pool, char *buffer, size_t bytes, size_t capacity) {
    if (pool != &host_pool)
        return;
    ASAN_UNPOISON_MEMORY_REGION(buffer, bytes);
    ASAN_POISON_MEMORY_REGION(buffer + bytes, capacity - bytes);
}

static void *pop(Pool *pool, Bin *bin) {
    pool->cached -= bin->capacity;
    return bin->buffers[--bin->count];
}

/* Frees buffers of the sizes that have gone unused for longest. */
static void shrink_cache_to(Pool *pool, size_t bytes) {
    while (pool->cached > bytes) {
        Bin *oldest = NULL;
        for (Bin *bin = pool->bins; bin < pool->bins + (64 << pool->fineness); bin++)
            if (bin->count && (!oldest || bin->last_use < oldest->last_use))
                oldest = bin;
        if (!oldest)
            return;
        pool->release(pool, pop(pool, oldest));
    }
}

/* The pool holds at most twice what was ever in use at once. */
static ct_status grow(Pool *pool, size_t capacity, void **buffer) {
    size_t taken = pool->taken + capacity;
    size_t limit = 2 * (taken > pool->most_taken ? taken : pool->most_taken) + SPARE_BYTES;
    if (limit > pool->most_pooled_bytes)
        limit = pool->most_pooled_bytes;
    shrink_cache_to(pool, limit > taken ? limit - taken : 0);
    ct_status status = pool->allocate(pool, capacity, buffer);
    if (status != CT_ERR_MEMORY)
        return status;
    shrink_cache_to(pool, 0);
    return pool->allocate(pool, capacity, buffer);
}

static ct_status take(Pool *pool, size_t bytes, void **buffer) {
    Bin *bin = bin_for(pool, bytes);
    ct_status status = CT_OK;
    if (bin->count)
        *buffer = pop(pool, bin);
    else if ((status = grow(pool, bin->capacity, buffer)))
        return status;
    expose(pool, *buffer, bytes, bin->capacity);
    pool->taken += bin->capacity;
    pool->most_taken = pool->taken > pool->most_taken ? pool->taken : pool->most_taken;
    return status;
}

void *pool_take_from(Pool *pool, size_t bytes) {
    void *buffer = NULL;
    lock(LOCK_POOL);
    ct_status status = bytes <= pool->total_bytes ? take(pool, bytes, &buffer) : CT_ERR_MEMORY;
    size_t taken = pool->taken;
    unlock(LOCK_POOL);
    if (status == CT_ERR_MEMORY)
        ct_set_error(status,
                     "out of memory: cannot allocate %zu bytes; %s has %zu, of which cotan is using %zu",
                     bytes, pool->owner, pool->total_bytes, taken);
    return status ? NULL : buffer;
}

static bool make_room(Bin *bin) {
    void **larger = realloc(bin->buffers, (2 * (size_t)bin->room + 8) * sizeof *larger);
    if (larger)
        bin->buffers = larger, bin->room = 2 * bin->room + 8;
    return larger != NULL;
}

void pool_give_to(Pool *pool, void *buffer, size_t bytes) {
    if (!buffer)
        return;
    lock(LOCK_POOL);
    Bin *bin = bin_for(pool, bytes);
    pool->taken -= bin->capacity;
    if (bin->count < bin->room || make_room(bin)) {
        expose(pool, buffer, 0, bin->capacity);
        bin->buffers[bin->count++] = buffer;
        pool->cached += bin->capacity;
    } else {
        pool->release(pool, buffer);
    }
    unlock(LOCK_POOL);
}

size_t pool_cached_bytes(Pool *pool) {
    lock(LOCK_POOL);
    size_t cached = pool->cached;
    unlock(LOCK_POOL);
    return cached;
}

void pool_trim(Pool *pool) {
    lock(LOCK_POOL);
    shrink_cache_to(pool, 0);
    pool->most_taken = pool->taken;
    unlock(LOCK_POOL);
}
