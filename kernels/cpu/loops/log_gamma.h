/* lgamma, which the vector libraries lack. */
#pragma once

#include "kernels/cpu/loops/vector_math.h"

#if !INTEGER_VALUES

#include "kernels/gamma.h"

enum {
    STIRLING_FROM = 8,
    STIRLING_TERMS = sizeof(Element) == 4 ? 3 : 8,
    ZETA_TERMS = sizeof(Element) == 4 ? 12 : 26
};

/* lgamma(2 + t), for t within 1/2. The coefficients are 1 - Euler's constant, and then (-1)^k (zeta(k) - 1) /
 * k. */
INLINE Value log_gamma_near_two(Value t) {
    static const double coefficients[] = {
        0.42278433509846714,     0.32246703342411322,   -0.067352301053198095,  0.020580808427784548,
        -0.0073855510286739853,  0.0028905103307415233, -0.001192753911703261,  0.00050966952474304242,
        -0.00022315475845357938, 9.9457512781808534e-5, -4.4926236738133142e-5, 2.0507212775670692e-5,
        -9.4394882752683959e-6,  4.3748667899074878e-6, -2.0392157538013662e-6, 9.5514121304074198e-7,
        -4.492469198764566e-7,   2.1207184805554666e-7, -1.00432248239681e-7,   4.7698101693639806e-8,
        -2.2711094608943165e-8,  1.0838659214896954e-8, -5.1834750419700467e-9, 2.4836745438024783e-9,
        -1.1921401405860912e-9,  5.731367241678862e-10};
    Value sum = {0};
#pragma GCC unroll 26
    for (int k = ZETA_TERMS - 1; k >= 0; k--)
        sum = sum * t + K(coefficients[k]);
    return sum * t;
}

/* What Stirling's formula has besides (x - 1/2) (log(x) - 1). */
INLINE Value stirling_rest(Value x) {
    Value inverse = 1 / x, sum = {0};
#pragma GCC unroll 8
    for (int k = STIRLING_TERMS - 1; k >= 0; k--)
        sum = sum * (inverse * inverse) + K(bernoulli_number(k) / ((2 * k + 1) * (2 * k + 2)));
    return sum * inverse + K(0.41893853320467274); /* (log(2 pi) - 1) / 2 */
}

static inline Value vector_lgamma(Value x) {
    const Mask is_usual = (x > K(1e-30)) & (x < K(1e30)), is_large = x >= K(STIRLING_FROM),
               is_small = x < K(1.5);
    /* gamma(x + 1) = x gamma(x) moves the others to near 2, and the factors that it takes go into one
     * logarithm. */
    const Value t = where(is_usual & ~is_large, x - vector_rint(x), 0), z = where(is_usual, x, 1);
    Value factors = where(z <= K(0.5), z * (z + 1), where(is_small | is_large, z, 1));
    for (int step = 1; step < STIRLING_FROM - 1; step++)
        factors *= where(~is_large & (z - t >= K(step + 2)), z - K(step), 1);
    const Value logarithm = vector_log(factors);
    Value result = where(is_large, (z - K(0.5)) * (logarithm - 1) + stirling_rest(z),
                         log_gamma_near_two(t) + where(is_small, -logarithm, logarithm));
    /* Plain lgamma writes to a global variable. */
    for (int lane = 0, sign; any(~is_usual) && lane < LANES; lane++)
        if (!is_usual[lane])
            result[lane] = _Generic(x[0], float : lgammaf_r, double : lgamma_r)(x[lane], &sign);
    return result;
}

#define lgamma(...) vector_lgamma(__VA_ARGS__)

#endif
