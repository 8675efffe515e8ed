#include "kernels/cpu/cpu.h"

#include "kernels/cpu/parallel.h"

static ct_status run(const Backend *backend, Kernel kernel, const Launch *launch) {
    static ct_status (*const kernels[KERNEL_COUNT])(const Launch *launch) = {
        [KERNEL_COPY] = cpu_copy,           [KERNEL_ASSIGN] = cpu_copy,
        [KERNEL_POINTWISE] = cpu_pointwise, [KERNEL_MATMUL] = cpu_matmul,
        [KERNEL_REDUCE] = cpu_reduce,       [KERNEL_LINES] = cpu_lines,
        [KERNEL_GATHER] = cpu_gather,       [KERNEL_SCATTER] = cpu_scatter,
        [KERNEL_SEQUENCE] = cpu_sequence,   [KERNEL_RANDOM] = cpu_random,
        [KERNEL_UPDATE] = cpu_update,       [KERNEL_CONVOLUTION] = cpu_convolution,
        [KERNEL_POOL] = cpu_pool,           [KERNEL_NORM] = cpu_norm,
        [KERNEL_ATTENTION] = cpu_attention, [KERNEL_RECURRENT] = cpu_recurrent,
        [KERNEL_FACTOR] = cpu_factor,       [KERNEL_GENERATED] = cpu_generated,
        [KERNEL_TRIANGLE] = cpu_triangle,
    };
    return kernel > KERNEL_CONVOLUTION ? cpu_widened(launch, kernels[kernel]) : kernels[kernel](launch);
}

static Usage usage;

const Backend cpu_backend = {CT_CPU,
                             "cpu",
                             0,
                             &usage,
                             &host_pool,
                             run,
                             cpu_scalar_formulas,
                             .compiler = &cpu_compiler,
                             .share = parallel_kernels};
