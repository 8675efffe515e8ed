/* The kernels are C but for this file and CUDA's built-ins, so that tests can run them on the host. */
#pragma once

#include "cuda/kernels/libc.cuh"

#define INLINE static __forceinline__
#define MAKE(Type) Type /* before the braces of a compound literal */
#define UNROLLED _Pragma("unroll")

/* A program's one kernel. The parameters stay in constant memory, although their address is taken. */
#define KERNEL(Parameters)                                      \
    INLINE void body(const Parameters *p);                      \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) \
        kernel(const __grid_constant__ Parameters p) {          \
        body(&p);                                               \
    }                                                           \
    INLINE void body(const Parameters *p)
