#include "tensor/pool.h"

#include "tensor/error.h"
#include "tensor/free_list.h"
#include "tensor/lock.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum {
    CACHE_LINE = 64,
    BINS_PER_DOUBLING = 4,
    BINS = 64 * BINS_PER_DOUBLING,
    HUGE_PAGE = 2 << 20,
    SPARE_BYTES = 32 << 20,
};

typedef struct {
    FreeBlock *buffers;
    size_t capacity;
    uint64_t last_use;
} Bin;

static struct {
    Bin bins[BINS];
    size_t taken, most_taken, cached, machine_bytes;
    uint64_t clock;
} pool;

/* Capacities are 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, ... cache lines. */
static Bin *bin_for(size_t bytes) {
    size_t last_line = bytes ? (bytes - 1) / CACHE_LINE : 0;
    int shift = last_line < 8 ? 0 : 61 - __builtin_clzll(last_line);
    Bin *bin = &pool.bins[(size_t)shift * BINS_PER_DOUBLING + (last_line >> shift)];
    bin->capacity = (((last_line >> shift) + 1) << shift) * CACHE_LINE;
    bin->last_use = ++pool.clock;
    return bin;
}

static size_t machine_bytes(void) {
    struct sysinfo machine;
    if (!pool.machine_bytes && sysinfo(&machine) == 0)
        pool.machine_bytes = (machine.totalram + machine.totalswap) * machine.mem_unit;
    return pool.machine_bytes ? pool.machine_bytes : SIZE_MAX / 4;
}

/* Frees buffers of the sizes that have gone unused for longest. */
static void shrink_cache_to(size_t bytes) {
    while (pool.cached > bytes) {
        Bin *oldest = NULL;
        for (Bin *bin = pool.bins; bin < pool.bins + BINS; bin++)
            if (bin->buffers && (!oldest || bin->last_use < oldest->last_use))
                oldest = bin;
        if (!oldest)
            return;
        free(free_list_pop(&oldest->buffers, oldest->capacity));
        pool.cached -= oldest->capacity;
    }
}

static void *allocate(size_t capacity) {
    void *buffer;
    if (posix_memalign(&buffer, capacity >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, capacity))
        return NULL;
    if (capacity >= HUGE_PAGE)
        madvise(buffer, capacity, MADV_HUGEPAGE);
    return buffer;
}

/* The pool holds at most twice what was ever in use at once, and caches only within half of the machine. */
static void *grow(size_t capacity) {
    size_t taken = pool.taken + capacity;
    size_t limit = 2 * (taken > pool.most_taken ? taken : pool.most_taken) + SPARE_BYTES;
    if (limit > machine_bytes() / 2)
        limit = machine_bytes() / 2;
    shrink_cache_to(limit > taken ? limit - taken : 0);
    void *buffer = allocate(capacity);
    if (buffer)
        return buffer;
    shrink_cache_to(0);
    return allocate(capacity);
}

void *pool_take(size_t bytes) {
    void *buffer = NULL;
    lock(LOCK_POOL);
    if (bytes <= machine_bytes()) {
        Bin *bin = bin_for(bytes);
        pool.cached -= bin->buffers ? bin->capacity : 0;
        buffer = bin->buffers ? free_list_pop(&bin->buffers, bin->capacity) : grow(bin->capacity);
        if (buffer) {
            ASAN_POISON_MEMORY_REGION((char *)buffer + bytes, bin->capacity - bytes);
            pool.taken += bin->capacity;
            pool.most_taken = pool.taken > pool.most_taken ? pool.taken : pool.most_taken;
        }
    }
    size_t machine = machine_bytes();
    unlock(LOCK_POOL);
    if (!buffer)
        ct_set_error(CT_ERR_MEMORY, "out of memory: cannot allocate %zu bytes on a machine with %zu", bytes,
                     machine);
    return buffer;
}

void pool_give(void *buffer, size_t bytes) {
    if (!buffer)
        return;
    lock(LOCK_POOL);
    Bin *bin = bin_for(bytes);
    free_list_push(&bin->buffers, buffer, bin->capacity);
    pool.taken -= bin->capacity;
    pool.cached += bin->capacity;
    unlock(LOCK_POOL);
}

size_t pool_cached_bytes(void) {
    lock(LOCK_POOL);
    size_t cached = pool.cached;
    unlock(LOCK_POOL);
    return cached;
}

void pool_trim(void) {
    lock(LOCK_POOL);
    shrink_cache_to(0);
    pool.most_taken = pool.taken;
    unlock(LOCK_POOL);
}
