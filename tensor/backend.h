/* What a device provides: memory, and a way to run each kernel. */
#pragma once

#include "tensor/pool.h"

#include <cotan/types.h>
#include <stdatomic.h>

typedef struct Tensor Tensor;

/* The headers in kernels/ say what each one computes. */
typedef enum {
    KERNEL_COPY,
    KERNEL_ASSIGN,
    KERNEL_POINTWISE,
    KERNEL_MATMUL,
    KERNEL_REDUCE,
    KERNEL_LINES,
    KERNEL_GATHER,
    KERNEL_SCATTER,
    KERNEL_TRIANGLE,
    KERNEL_SEQUENCE,
    KERNEL_RANDOM,
    KERNEL_UPDATE,
    KERNEL_GENERATED,
    KERNEL_FACTOR,
    KERNEL_NORM,
    KERNEL_CONVOLUTION,
    KERNEL_POOL,
    KERNEL_ATTENTION,
    KERNEL_RECURRENT,
    KERNEL_COUNT
} Kernel;

/* One run of a kernel. Shapes and dtypes are already checked, and out is not empty. Updates and generated
 * code have none. */
typedef struct {
    const char *name; /* the op's, for messages */
    Tensor *out;
    Tensor *const *in;
    int count;
    const void *args;
    int written; /* how many of the last inputs are further results */
} Launch;

/* KERNEL_POINTWISE on one element, given a value for each role. */
typedef double ScalarFormula(const double *values);

typedef struct {
    _Atomic size_t live_bytes, peak_bytes;
} Usage;

enum { MOST_GPUS = 16, FIRST_GPU_SLOT = 2, BACKEND_SLOTS = FIRST_GPU_SLOT + MOST_GPUS };

typedef struct Backend Backend;

typedef struct {
    Kernel kernel;
    const Launch *launch;
} KernelLaunch;

/* Turns the text of routines, from kernels/emit/, into functions for KERNEL_GENERATED. */
typedef struct {
    /* Sets *code to what they need, if that is to be unloaded. False with the error set. */
    bool (*load)(const Backend *backend, const char *const *bodies, int count, ct_dtype compute,
                 const void **functions, void **code);
    void (*unload)(void *code);
} Compiler;

/* Runs on any thread. scratch belongs to it alone while it runs. */
typedef void Task(void *job, int64_t index, void *scratch);

/* For a device that runs behind the host, on memory that the host cannot address. The first two wait for it,
 * and report what its kernels ran into. */
typedef struct {
    /* Copies the bytes of a dense tensor. One of the two is on this kind of device. */
    ct_status (*transfer)(const char *op, Tensor *to, const Tensor *from);
    ct_status (*wait)(const char *op, const Backend *backend);
    /* Waits, and leaves any failure for a later call to report. */
    void (*drain)(const Backend *backend);
    bool (*owns)(const Backend *backend, const void *data);
    /* A graph is launches that the device takes all at once. Making one runs none. It may give NULL, with no
     * error. */
    void *(*make_graph)(const Backend *backend, const KernelLaunch *launches, int count);
    bool (*is_current)(const void *graph); /* or a setting has changed since */
    ct_status (*run_graph)(const Backend *backend, void *graph);
    void (*free_graph)(const Backend *backend, void *graph);
} Remote;

struct Backend {
    ct_device device;
    const char *name;
    int slot; /* its place in per-device arrays */
    Usage *usage;
    /* The rest is NULL on a device that holds no data. */
    Pool *pool;
    /* An input of one element may lie in host memory. */
    ct_status (*run)(const Backend *backend, Kernel kernel, const Launch *launch);
    /* A pointwise row's value, then its gradients, in f32 or f64. Only where the host holds the data. */
    ScalarFormula *const *(*scalar_formulas)(int row, ct_dtype dtype);
    const Remote *remote;
    const Compiler *compiler;
    /* Shares out tasks that run kernels. Only where the host runs them. */
    ct_status (*share)(int64_t count, size_t scratch_bytes, Task *task, void *job);
};

static inline bool holds_data(const Backend *backend) {
    return backend->pool != NULL;
}
