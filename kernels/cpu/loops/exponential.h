/* exp, expm1, tanh and f32 erf, inline and without branches. The vector library's erf is slower, its tanh is
 * twice as slow with AVX2, and its exp leaves the fast path on the large negative values that masked logits
 * always have. */
#pragma once

#include "kernels/cpu/loops/vector.h"

#ifdef ELEMENT_F32
enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127, SERIES_TERMS = 7 };
#define EXP_IS_ZERO_BELOW K(-104)
#define EXP_IS_INFINITE_ABOVE K(89)
#define TANH_IS_ONE_ABOVE K(9.01)
#define LN2_HIGH K(0x1.62e4p-1) /* short, so that its multiples are exact */
#define LN2_LOW K(0x1.7f7d1cf79abcap-20)
#else
enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, SERIES_TERMS = 13 };
#define EXP_IS_ZERO_BELOW K(-746)
#define EXP_IS_INFINITE_ABOVE K(710)
#define TANH_IS_ONE_ABOVE K(19.06)
#define LN2_HIGH K(0x1.62e42fefa4p-1)
#define LN2_LOW K(-0x1.8432a1b0e2634p-43)
#endif

#define LOG2_E K(1.4426950408889634)
/* Adding this leaves the nearest whole number in the low bits. */
#define ROUNDER K(3LL << (FRACTION_BITS - 1))

enum { NOT_LESS = 21, AS_ROUNDED = 4, EVERY_LANE = (1 << LANES) - 1 }; /* AVX-512's codes */

/* exp(x) = 2^power * (1 + excess) */
typedef struct {
    Mask power;
    Value excess, whole; /* the power as a float */
} Reduced;

INLINE Reduced reduce_exponent(Value x) {
    Value shifted = x * LOG2_E + ROUNDER, whole = shifted - ROUNDER;
    Value rest = x - whole * LN2_HIGH - whole * LN2_LOW;
    /* Taylor's series, with its even and odd terms in separate chains. */
    Value square = rest * rest, chains[2] = {0};
    double factorial = SERIES_TERMS == 7 ? 5040.0 : 6227020800.0;
#pragma GCC unroll 12
    for (int n = SERIES_TERMS; n >= 2; factorial /= n--)
        chains[n % 2] =
            n + 2 > SERIES_TERMS ? constant(K(1 / factorial)) : chains[n % 2] * square + K(1 / factorial);
    return (Reduced){(Mask)shifted - (Mask)constant(ROUNDER), rest + square * (chains[0] + rest * chains[1]),
                     whole};
}

INLINE Value two_to_the(Mask power) {
    return (Value)((power + EXPONENT_BIAS) << FRACTION_BITS);
}

/* NaN passes through. */
INLINE Value at_most(Value x, Element high) {
#if VECTOR_BYTES == 32 && defined(ELEMENT_F32)
    return __builtin_ia32_minps256(constant(high), x);
#elif VECTOR_BYTES == 32
    return __builtin_ia32_minpd256(constant(high), x);
#elif VECTOR_BYTES == 64 && defined(ELEMENT_F32) && !defined(__clang__)
    return __builtin_ia32_minps512_mask(constant(high), x, x, -1, AS_ROUNDED);
#else
    return where(x > high, high, x);
#endif
}

#if VECTOR_BYTES == 64 && defined(ELEMENT_F32)
#define SCALE_UNLESS_BELOW(value, power, x, least) \
    __builtin_ia32_scalefps512_mask(               \
        value, power, (Value){0},                  \
        __builtin_ia32_cmpps512_mask(x, constant(least), NOT_LESS, EVERY_LANE, AS_ROUNDED), AS_ROUNDED)
#elif VECTOR_BYTES == 64
#define SCALE_UNLESS_BELOW(value, power, x, least) \
    __builtin_ia32_scalefpd512_mask(               \
        value, power, (Value){0},                  \
        __builtin_ia32_cmppd512_mask(x, constant(least), NOT_LESS, EVERY_LANE, AS_ROUNDED), AS_ROUNDED)
#endif

/* Where the result is zero it is not computed, since an underflow is slow. */
INLINE Value vector_exp(Value x) {
#ifdef SCALE_UNLESS_BELOW
    Reduced e = reduce_exponent(at_most(x, EXP_IS_INFINITE_ABOVE));
    return SCALE_UNLESS_BELOW(1 + e.excess, e.whole, x, EXP_IS_ZERO_BELOW);
#else
    Mask vanishes = x < EXP_IS_ZERO_BELOW;
    Reduced e = reduce_exponent(at_most((Value)((Mask)x & ~vanishes), EXP_IS_INFINITE_ABOVE));
    /* The power may be just outside the normal range, so it is applied in two parts. */
    Mask shift = (e.power < 0) & 61;
    Value scale = two_to_the(e.power + shift - 1);
    return (scale + scale * e.excess) * (Value)((Mask)two_to_the(1 - shift) & ~vanishes);
#endif
}

INLINE Value vector_expm1(Value x) {
    Reduced e = reduce_exponent(at_most(where(x < -40, -40, x), EXP_IS_INFINITE_ABOVE));
    Value half_scale = two_to_the(e.power - 1);
    return where((x > K(-0x1p-60)) & (x < K(0x1p-60)), x,
                 2 * (half_scale * e.excess + (half_scale - K(0.5))));
}

/* With |x| = n log(2) / 2 + r, the addition formula joins tanh's exact fraction (2^n - 1) / (2^n + 1) to
 * Lambert's fraction for tanh r, in one division. */
INLINE Value vector_tanh(Value x) {
    Mask sign = (Mask)x & (Mask)constant(K(-0.0));
    Value magnitude = (Value)((Mask)x ^ sign), shifted = magnitude * (2 * LOG2_E) + ROUNDER;
    Value rest = magnitude - (shifted - ROUNDER) * K(0.34657359027997264), square = rest * rest;
#ifdef ELEMENT_F32
    Value top = rest + rest * K(1.0 / 15) * square, bottom = 1 + K(0.4) * square;
#else
    Value top = rest + rest * square * (K(4.0 / 33) + K(1.0 / 495) * square);
    Value bottom = 1 + square * (K(5.0 / 11) + square * (K(2.0 / 99) + K(1.0 / 10395) * square));
#endif
    Value scale = two_to_the((Mask)shifted - (Mask)constant(ROUNDER));
    /* The denominator is built on the numerator, so that their rounding cancels near 1. */
    Value numerator = (scale - 1) * bottom + (scale + 1) * top,
          result = numerator / (numerator + 2 * (bottom - top));
    return (Value)((Mask)where(magnitude > TANH_IS_ONE_ABOVE, 1, result) | sign);
}

#ifdef ELEMENT_F32
/* Minimax fits: of erf(x) / x - 1 in x^2 up to 1, and of log erfc(x) in x from there to 4, where erf is 1. */
INLINE Value vector_erf(Value x) {
    static const Element near[] = {-5.6313735e-4F, 4.9175406e-3F, -2.6711302e-2F,
                                   0.1128018F,     -0.37612325F,  0.12837912F};
    static const Element far[] = {1.250897e-4F, -2.30395e-3F, 1.9110711e-2F, -9.713074e-2F,
                                  -0.6452999F,  -1.1226422F,  -1.4646483e-3F};
    const Mask sign = (Mask)x & (Mask)constant(K(-0.0));
    const Value magnitude = at_most((Value)((Mask)x ^ sign), 4), square = magnitude * magnitude;
    Value excess = constant(near[0]), logarithm = far[0] * magnitude + far[1];
#pragma GCC unroll 5
    for (int i = 1; i <= 5; i++)
        excess = excess * square + near[i], logarithm = logarithm * magnitude + far[i + 1];
    const Reduced e = reduce_exponent(logarithm);
    const Value scale = two_to_the(e.power);
    return (
        Value)((Mask)where(magnitude > 1, 1 - (scale + scale * e.excess), magnitude + magnitude * excess) |
               sign);
}
#endif
