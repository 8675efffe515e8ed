/* The functions that pointwise.def may call beyond C's math library, written in its own vocabulary.
 * The includer provides Value, Mask, where(), any(), the math functions and INTEGER_VALUES. */
#pragma once

#define truth(condition) where(condition, 1, 0)

#if INTEGER_VALUES

/* MIN / -1 would trap. Unsigned values have no -1. */
static inline Value quotient(Value a, Value b) {
    Mask negates = (b < 0) & (b + 1 == 0);
    return where(negates, -a, a / where(negates, 1, b));
}

static inline Value power(Value base, Value exponent) {
    Value result = constant(1);
    for (; any(exponent != 0); exponent >>= 1, base *= base)
        result = where((exponent & 1) != 0, result * base, result);
    return result;
}

#endif
