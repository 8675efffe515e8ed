/* Per-thread caches of small blocks, for tensor headers, tape nodes and scopes. */
#pragma once

#include "tensor/free_list.h"
#include "tensor/thread.h"

enum { SLAB_GRAIN = 32, SLAB_BINS = 16 };

typedef struct {
    FreeBlock *blocks[SLAB_BINS];
    size_t room; /* bytes that may still be cached; 0 until the thread is enrolled */
} Slab;

extern THREAD_LOCAL Slab thread_slab;

void *slab_take_new(size_t bytes);
void slab_give_surplus(void *block, size_t bytes);
void slab_thread_exit(void);

static inline size_t slab_round(size_t bytes) {
    return (bytes + SLAB_GRAIN - 1) / SLAB_GRAIN * SLAB_GRAIN;
}

/* NULL, with the error set, when memory runs out. */
static inline void *slab_take(size_t bytes) {
    bytes = slab_round(bytes);
    size_t bin = bytes / SLAB_GRAIN - 1;
    if (bin >= SLAB_BINS || !thread_slab.blocks[bin])
        return slab_take_new(bytes);
    thread_slab.room += bytes;
    return free_list_pop(&thread_slab.blocks[bin], bytes);
}

/* Any thread may give a block back. */
static inline void slab_give(void *block, size_t bytes) {
    bytes = slab_round(bytes);
    size_t bin = bytes / SLAB_GRAIN - 1;
    if (bin >= SLAB_BINS || thread_slab.room < bytes) {
        slab_give_surplus(block, bytes);
        return;
    }
    thread_slab.room -= bytes;
    free_list_push(&thread_slab.blocks[bin], block, bytes);
}
