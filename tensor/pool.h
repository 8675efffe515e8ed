/* A bounded cache of host buffers, so that a steady loop calls no malloc and touches no fresh page. */
#pragma once

#include <stddef.h>

/* Aligned to a cache line. NULL, with the error set, when memory runs out. */
void *pool_take(size_t bytes);
/* bytes is what was asked of pool_take. NULL is ignored. */
void pool_give(void *buffer, size_t bytes);

size_t pool_cached_bytes(void);
void pool_trim(void);
