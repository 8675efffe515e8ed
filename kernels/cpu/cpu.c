#include "kernels/cpu/cpu.h"

#include "tensor/pool.h"

static Usage usage;

const Backend cpu_backend = {
    .device = CT_CPU,
    .name = "cpu",
    .slot = 0,
    .usage = &usage,
    .take = pool_take,
    .give = pool_give,
    .cached_bytes = pool_cached_bytes,
    .trim = pool_trim,
    .scalar_formulas = cpu_scalar_formulas,
    .kernels =
        {
            [KERNEL_COPY] = cpu_copy,
            [KERNEL_POINTWISE] = cpu_pointwise,
            [KERNEL_MATMUL] = cpu_matmul,
            [KERNEL_REDUCE] = cpu_reduce,
            [KERNEL_LINES] = cpu_lines,
            [KERNEL_GATHER] = cpu_gather,
            [KERNEL_SCATTER] = cpu_scatter,
            [KERNEL_SEQUENCE] = cpu_sequence,
            [KERNEL_RANDOM] = cpu_random,
            [KERNEL_ADAMW] = cpu_adamw,
        },
};
