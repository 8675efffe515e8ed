/* C's math functions on a float Value. Include it last: it takes over their names. */
#pragma once

#include "kernels/cpu/loops/vector.h"

#if !INTEGER_VALUES

#include "kernels/cpu/loops/exponential.h"

/* Names in the vector function ABI, which glibc's libmvec and SLEEF both follow. */
#if defined(__aarch64__)
#define ABI_ISA "n"
#elif VECTOR_BYTES == 64
#define ABI_ISA "e"
#elif VECTOR_BYTES == 32
#define ABI_ISA "d"
#else
#define ABI_ISA "b"
#endif

#ifdef ELEMENT_F32
#define ABI_SUFFIX "f"
#define ELEMENT_BYTES 4
#define SCALAR(function) __builtin_##function##f
#else
#define ABI_SUFFIX ""
#define ELEMENT_BYTES 8
#define SCALAR(function) __builtin_##function
#endif

#if VECTOR_BYTES / ELEMENT_BYTES == 16
#define ABI_LANES "16"
#elif VECTOR_BYTES / ELEMENT_BYTES == 8
#define ABI_LANES "8"
#elif VECTOR_BYTES / ELEMENT_BYTES == 4
#define ABI_LANES "4"
#else
#define ABI_LANES "2"
#endif

#define ABI_NAME(arguments, name) __asm__("_ZGV" ABI_ISA "N" ABI_LANES arguments "_" name ABI_SUFFIX)
#define FROM_LIBRARY(name) Value vector_##name(Value) ABI_NAME("v", #name) __attribute__((const));
#define FROM_LIBRARY_2(name) Value vector_##name(Value, Value) ABI_NAME("vv", #name) __attribute__((const));

/* For the functions that compilers turn into one instruction. */
#define BY_LANE(name)                          \
    INLINE Value vector_##name(Value x) {      \
        Element lanes[LANES];                  \
        store(lanes, x);                       \
        for (int i = 0; i < LANES; i++)        \
            lanes[i] = SCALAR(name)(lanes[i]); \
        return load(lanes);                    \
    }

FROM_LIBRARY(cos)
FROM_LIBRARY(log)
FROM_LIBRARY(log1p)
FROM_LIBRARY(sin)
FROM_LIBRARY_2(pow)
BY_LANE(sqrt)

#define cos(x) vector_cos(x)
#define exp(x) vector_exp(x)
#define log(x) vector_log(x)
#define log1p(x) vector_log1p(x)
#define pow(x, y) vector_pow(x, y)
#define sin(x) vector_sin(x)
#define sqrt(x) vector_sqrt(x)
#define tanh(x) vector_tanh(x)

#endif
