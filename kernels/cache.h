/* Compiled code on disk, in the user's private cache folder. The cache only saves time: an entry that is
 * missing or damaged is a miss, and a folder that cannot be used is left alone. */
#pragma once

#include <stddef.h>

/* key is all that the code depends on, as text. Returns memory to free, or NULL for a miss. */
void *cache_load(const char *key, size_t *bytes);
void cache_store(const char *key, const void *code, size_t bytes);
