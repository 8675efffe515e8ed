/* C's math functions on a float Value. Include it last: it takes over their names. */
#pragma once

#include "kernels/cpu/loops/vector.h"

#if !INTEGER_VALUES

#include "kernels/cpu/loops/exponential.h"

#include <math.h>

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

/* clang-format off */
FROM_LIBRARY(acos) FROM_LIBRARY(asin) FROM_LIBRARY(atan) FROM_LIBRARY(cos) FROM_LIBRARY(cosh)
FROM_LIBRARY(erfc) FROM_LIBRARY(exp2) FROM_LIBRARY(log) FROM_LIBRARY(log10)
FROM_LIBRARY(log1p) FROM_LIBRARY(log2) FROM_LIBRARY(sin) FROM_LIBRARY(sinh) FROM_LIBRARY(tan)
FROM_LIBRARY_2(atan2) FROM_LIBRARY_2(pow)
#ifdef ELEMENT_F64
FROM_LIBRARY(erf)
#endif
BY_LANE(ceil) BY_LANE(floor) BY_LANE(rint) BY_LANE(sqrt) BY_LANE(trunc)
    /* clang-format on */

    INLINE Value vector_abs(Value x) {
    return (Value)((Mask)x & ~(Mask)constant(K(-0.0)));
}

static inline Value vector_fmod(Value a, Value b) {
#if defined(__FMA__) || defined(__aarch64__)
    /* While the quotient is exact to within one, a fused multiply-add leaves the remainder exact. */
    Value top = vector_abs(a), bottom = vector_abs(b), whole = vector_trunc(top / bottom), rest = top;
    if (!any(~((whole < K(1LL << FRACTION_BITS)) & (bottom < SCALAR(inf)())))) {
        for (int lane = 0; lane < LANES; lane++)
            rest[lane] = SCALAR(fma)(-whole[lane], bottom[lane], top[lane]);
        return (Value)((Mask)where(rest < 0, rest + bottom, rest) | ((Mask)a ^ (Mask)top));
    }
#endif
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = SCALAR(fmod)(a[lane], b[lane]);
    return a;
}

#define abs(...) vector_abs(__VA_ARGS__)
#define acos(...) vector_acos(__VA_ARGS__)
#define asin(...) vector_asin(__VA_ARGS__)
#define atan(...) vector_atan(__VA_ARGS__)
#define atan2(...) vector_atan2(__VA_ARGS__)
#define ceil(...) vector_ceil(__VA_ARGS__)
#define cos(...) vector_cos(__VA_ARGS__)
#define cosh(...) vector_cosh(__VA_ARGS__)
#define erf(...) vector_erf(__VA_ARGS__)
#define erfc(...) vector_erfc(__VA_ARGS__)
#define exp(...) vector_exp(__VA_ARGS__)
#define exp2(...) vector_exp2(__VA_ARGS__)
#define expm1(...) vector_expm1(__VA_ARGS__)
#define floor(...) vector_floor(__VA_ARGS__)
#define fmod(...) vector_fmod(__VA_ARGS__)
#define log(...) vector_log(__VA_ARGS__)
#define log10(...) vector_log10(__VA_ARGS__)
#define log1p(...) vector_log1p(__VA_ARGS__)
#define log2(...) vector_log2(__VA_ARGS__)
#define pow(...) vector_pow(__VA_ARGS__)
#define rint(...) vector_rint(__VA_ARGS__)
#define sin(...) vector_sin(__VA_ARGS__)
#define sinh(...) vector_sinh(__VA_ARGS__)
#define sqrt(...) vector_sqrt(__VA_ARGS__)
#define tan(...) vector_tan(__VA_ARGS__)
#define tanh(...) vector_tanh(__VA_ARGS__)
#define trunc(...) vector_trunc(__VA_ARGS__)

#endif
