/* What a kernel gets from the stand-in when it is loaded. */
#pragma once

typedef struct {
    struct {
        unsigned x;
    } thread, block, block_size;
    void (*barrier)(void);
    unsigned (*shuffle)(unsigned mask, unsigned value, int bit);
    unsigned long long (*high_product)(unsigned long long a, unsigned long long b);
} Builtins;
