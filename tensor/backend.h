/* What a device provides: memory, and a way to run each kernel. */
#pragma once

#include <cotan/types.h>
#include <stdatomic.h>

typedef struct Tensor Tensor;

/* kernels/arguments.h says what each one computes. */
typedef enum {
    KERNEL_COPY,
    KERNEL_POINTWISE,
    KERNEL_MATMUL,
    KERNEL_REDUCE,
    KERNEL_LINES,
    KERNEL_GATHER,
    KERNEL_SCATTER,
    KERNEL_SEQUENCE,
    KERNEL_RANDOM,
    KERNEL_ADAMW,
    KERNEL_COUNT
} Kernel;

/* One run of a kernel. Shapes and dtypes are already checked, and out is not empty. */
typedef struct {
    const char *name; /* the op's, for messages */
    Tensor *out;
    Tensor *const *in;
    int count;
    const void *args;
} Launch;

/* KERNEL_POINTWISE on one element, given a value for each role. */
typedef double ScalarFormula(const double *values);

typedef struct {
    _Atomic size_t live_bytes, peak_bytes;
} Usage;

enum { BACKEND_SLOTS = 2 };

typedef struct {
    ct_device device;
    const char *name;
    int slot; /* its place in per-device arrays */
    Usage *usage;
    /* The rest is NULL on a device that holds no data. */
    void *(*take)(size_t bytes);
    void (*give)(void *buffer, size_t bytes);
    size_t (*cached_bytes)(void);
    void (*trim)(void);
    ct_status (*kernels[KERNEL_COUNT])(const Launch *launch);
    /* A pointwise row's value, then its gradients, in f32 or f64. Only where the host holds the data. */
    ScalarFormula *const *(*scalar_formulas)(int row, ct_dtype dtype);
} Backend;

static inline bool holds_data(const Backend *backend) {
    return backend->take != NULL;
}
