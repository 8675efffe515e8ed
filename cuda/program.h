/* Kernels are compiled when they are first needed, one variant at a time, and kept in memory and on disk. */
#pragma once

#include "cuda/gpu.h"

/* device.cuh says what the numbers become. It has no padding, so that it can be compared as bytes. */
typedef struct {
    const char *file;    /* in cuda/kernels/ */
    const char *formula; /* or NULL */
    uint64_t dtypes;
    uint16_t option, immediates;
    uint8_t kind, compute;
    uint16_t width;
} Variant;

/* Notes t's dtype as that of the operand, and returns how to pass it. */
Operand bind_operand(Variant *variant, int operand, const Tensor *t);
void bind_dtype(Variant *variant, int operand, ct_dtype dtype);
/* How many elements of the widest operand in memory make one vector. */
uint16_t vector_width(const Variant *variant);

/* NULL with the error set. */
Function kernel_for(Gpu *gpu, const Variant *variant);
bool launch_blocks(Gpu *gpu, const Variant *variant, int64_t blocks, int block_threads,
                   const void *parameters);
/* With at least this many threads. */
bool launch_threads(Gpu *gpu, const Variant *variant, int64_t threads, const void *parameters);

/* The variant's machine code, to be freed. NULL with the error set. */
void *compile_variant(const Variant *variant, int capability);
