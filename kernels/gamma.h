/* The derivatives of lgamma, in the vocabulary of formulas.h. Each moves its argument up by the recurrence
 * until an asymptotic series is accurate, and reflects a negative one. */
#pragma once

#include "kernels/constants.h"

enum { GAMMA_SHIFT = sizeof(K(0)) == sizeof(float) ? 4 : 10, GAMMA_TERMS = 7 };

/* Bernoulli's numbers B2, B4, ... B16. */
static inline double bernoulli_number(int index) {
    static const double numbers[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                     5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
    return numbers[index];
}

static inline Value digamma(Value x) {
    Value z = where(x < 0, 1 - x, x), passed = constant(0), series = constant(0);
    /* Two terms share a division. Large arguments need no shift, and would overflow in it. */
    for (int step = GAMMA_SHIFT - 2; step >= 0; step -= 2) {
        Value low = step ? z + K(step) : z;
        passed += (2 * low + 1) / (low * (low + 1));
    }
    passed = where(z < K(GAMMA_SHIFT), passed, 0);
    z = where(z < K(GAMMA_SHIFT), z + K(GAMMA_SHIFT), z);
    Value inverse = 1 / z;
    for (int term = GAMMA_TERMS - 1; term >= 0; term--)
        series = (series + K(bernoulli_number(term) / (2 * term + 2))) * (inverse * inverse);
    Value result = log(z) - inverse / 2 - series - passed;
    if (!any(x < 0))
        return result;
    Value fraction = x - rint(x);
    return where(x < 0, where(fraction == 0, fraction / fraction, result - PI / tan(PI * fraction)), result);
}

static inline Value whole_power(Value base, Value exponent, int largest) {
    Value result = base;
    for (int done = 1; done < largest; done++)
        result *= where(exponent > K(done), base, 1);
    return result;
}

/* The sum of (x + k)^-s over all k from 0, for x >= 0, by the Euler-Maclaurin formula. No lane of s is above
 * largest. */
static inline Value hurwitz_zeta(Value s, int largest, Value x) {
    Value sum = constant(0);
    for (int step = 0; step < GAMMA_SHIFT + 2; step++, x += 1)
        sum += whole_power(1 / x, s, largest);
    Value inverse = 1 / x, tail = whole_power(inverse, s - 1, largest),
          factor = tail * inverse * inverse * s / 2;
    sum += tail / (s - 1) + tail * inverse / 2;
    for (int term = 0; term < GAMMA_TERMS; term++) {
        sum += K(bernoulli_number(term)) * factor;
        factor *= (s + K(2 * term + 1)) * (s + K(2 * term + 2)) * K(1.0 / ((2 * term + 3) * (2 * term + 4))) *
                  inverse * inverse;
    }
    return sum;
}

/* The n-th derivative of digamma, for n >= 1. */
static inline Value polygamma(Value n, Value x) {
    Value s = n + 1, parity = where(trunc(s / 2) * 2 == s, 1, -1), factorial = constant(1);
    int largest = 2;
    for (; any(n >= K(largest)); largest++)
        factorial *= where(n >= K(largest), K(largest), 1);
    Value fraction = x - floor(x), sum = hurwitz_zeta(s, largest, where(x < 0, fraction, x));
    if (any(x < 0))
        sum += where(x < 0,
                     parity * (hurwitz_zeta(s, largest, 1 - fraction) -
                               hurwitz_zeta(s, largest, 1 - where(x < 0, x, 0))),
                     0);
    return parity * factorial * sum;
}
