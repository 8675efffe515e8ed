/* The functions that pointwise.def may call beyond C's math library, written in its own vocabulary.
 * The includer provides Value, Mask, constant(), where(), any(), nan_lanes(), the math functions and
 * INTEGER_VALUES. */
#pragma once

#define truth(condition) where(condition, 1, 0)

static inline Value sign(Value x) {
    return truth(x > 0) - truth(x < 0);
}

static inline Value maximum(Value a, Value b) {
    return where((a < b) | nan_lanes(b), b, a);
}

static inline Value minimum(Value a, Value b) {
    return where((a > b) | nan_lanes(b), b, a);
}

/* Whether a truncated division's remainder has the wrong sign for a floored one. */
static inline Mask overshoots(Value rest, Value divisor) {
    return (rest != 0) & ((rest < 0) ^ (divisor < 0));
}

#if INTEGER_VALUES

/* MIN / -1 would trap. Unsigned values have no -1. */
static inline Value quotient(Value a, Value b) {
    Mask negates = (b < 0) & (b + 1 == 0);
    return where(negates, -a, a / where(negates, 1, b));
}

#define fmod(a, b) integer_rest(a, b)
static inline Value integer_rest(Value a, Value b) {
    return a % where((b < 0) & (b + 1 == 0), 1, b);
}

static inline Value floor_divide(Value a, Value b) {
    Value truncated = quotient(a, b);
    return truncated - truth(overshoots(a - truncated * b, b));
}

static inline Value power(Value base, Value exponent) {
    Value result = constant(1);
    for (; any(exponent != 0); exponent >>= 1, base *= base)
        result = where((exponent & 1) != 0, result * base, result);
    return result;
}

static inline Mask shifts_out(Value count) {
    return (count < 0) | (count > 63);
}

#else

#include "kernels/gamma.h"

/* Built on the exact remainder, since a / b may round up to a whole number. */
static inline Value floor_divide(Value a, Value b) {
    Value rest = fmod(a, b), whole = rint((a - rest) / b - truth(overshoots(rest, b)));
    return where(b == 0, a / b, where(whole == 0, a / b * 0, whole));
}

static inline Value sigmoid(Value x) {
    return 1 / (1 + exp(-x));
}

#endif

static inline Value modulo(Value a, Value b) {
    Value rest = fmod(a, b);
    return where(overshoots(rest, b), rest + b, rest);
}
