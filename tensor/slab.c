#include "tensor/slab.h"

#include "tensor/error.h"
#include "tensor/pool.h"

#include <stdlib.h>

enum { LARGEST_BLOCK = SLAB_GRAIN * SLAB_BINS, CACHE_BYTES = 64 << 20 };

THREAD_LOCAL Slab thread_slab;
static THREAD_LOCAL bool caching;

static void start_caching(void) {
    if (caching)
        return;
    thread_enroll();
    thread_slab.room = CACHE_BYTES;
    caching = true;
}

void *slab_take_new(size_t bytes) {
    start_caching();
    if (bytes > LARGEST_BLOCK)
        return pool_take(bytes);
    void *block = malloc(bytes);
    return block ? block : FAIL_NULL(CT_ERR_MEMORY, "out of memory: cannot allocate %zu bytes", bytes);
}

void slab_give_surplus(void *block, size_t bytes) {
    start_caching();
    if (bytes > LARGEST_BLOCK)
        pool_give(block, bytes);
    else
        free(block);
}

void slab_thread_exit(void) {
    for (size_t bin = 0; bin < SLAB_BINS; bin++)
        while (thread_slab.blocks[bin])
            free(free_list_pop(&thread_slab.blocks[bin], (bin + 1) * SLAB_GRAIN));
    thread_slab.room = 0;
    caching = false;
}
