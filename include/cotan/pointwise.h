/* Elementwise ops. Operands broadcast and promote; ct_float and ct_int give the scalar forms. */
#ifndef COTAN_POINTWISE_H
#define COTAN_POINTWISE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Arithmetic. Integers wrap on overflow. Dividing one by 0, or raising it to a negative power, is an
 * error. */
ct_tensor ct_add(ct_tensor a, ct_tensor b);
ct_tensor ct_sub(ct_tensor a, ct_tensor b);
ct_tensor ct_mul(ct_tensor a, ct_tensor b);
ct_tensor ct_div(ct_tensor a, ct_tensor b); /* integers truncate, as in C */
ct_tensor ct_floor_divide(ct_tensor a, ct_tensor b);
ct_tensor ct_remainder(ct_tensor a, ct_tensor b); /* has the sign of b */
ct_tensor ct_fmod(ct_tensor a, ct_tensor b);      /* has the sign of a */
ct_tensor ct_pow(ct_tensor a, ct_tensor b);
ct_tensor ct_neg(ct_tensor x);
ct_tensor ct_abs(ct_tensor x);
ct_tensor ct_sign(ct_tensor x);
ct_tensor ct_square(ct_tensor x);
ct_tensor ct_floor(ct_tensor x);
ct_tensor ct_ceil(ct_tensor x);
ct_tensor ct_round(ct_tensor x); /* halves go to the even neighbour */
ct_tensor ct_trunc(ct_tensor x);

/* NaN wins. A tie shares the gradient, but x gets none where it meets a weak scalar bound. */
ct_tensor ct_maximum(ct_tensor a, ct_tensor b);
ct_tensor ct_minimum(ct_tensor a, ct_tensor b);
ct_tensor ct_clamp(ct_tensor x, ct_tensor min, ct_tensor max); /* one bound may be CT_NONE */
ct_tensor ct_clamp_min(ct_tensor x, ct_tensor min);
ct_tensor ct_clamp_max(ct_tensor x, ct_tensor max);

/* Functions. Integers give f32. */
ct_tensor ct_exp(ct_tensor x);
ct_tensor ct_exp2(ct_tensor x);
ct_tensor ct_expm1(ct_tensor x);
ct_tensor ct_log(ct_tensor x);
ct_tensor ct_log2(ct_tensor x);
ct_tensor ct_log10(ct_tensor x);
ct_tensor ct_log1p(ct_tensor x);
ct_tensor ct_sqrt(ct_tensor x);
ct_tensor ct_rsqrt(ct_tensor x);
ct_tensor ct_reciprocal(ct_tensor x);
ct_tensor ct_sin(ct_tensor x);
ct_tensor ct_cos(ct_tensor x);
ct_tensor ct_tan(ct_tensor x);
ct_tensor ct_asin(ct_tensor x);
ct_tensor ct_acos(ct_tensor x);
ct_tensor ct_atan(ct_tensor x);
ct_tensor ct_sinh(ct_tensor x);
ct_tensor ct_cosh(ct_tensor x);
ct_tensor ct_tanh(ct_tensor x);
ct_tensor ct_erf(ct_tensor x);
ct_tensor ct_erfc(ct_tensor x);
ct_tensor ct_lgamma(ct_tensor x);
ct_tensor ct_digamma(ct_tensor x);
ct_tensor ct_atan2(ct_tensor y, ct_tensor x);

/* Activations. Integers give f32, except in relu. */
ct_tensor ct_relu(ct_tensor x);
ct_tensor ct_sigmoid(ct_tensor x);
ct_tensor ct_softplus(ct_tensor x);
ct_tensor ct_silu(ct_tensor x);
ct_tensor ct_gelu(ct_tensor x);                        /* with the error function */
ct_tensor ct_gelu_tanh(ct_tensor x);                   /* PyTorch's approximate="tanh" */
ct_tensor ct_leaky_relu(ct_tensor x, ct_tensor slope); /* PyTorch's default is ct_float(0.01) */
ct_tensor ct_elu(ct_tensor x, ct_tensor alpha);        /* PyTorch's default is ct_float(1) */

/* Comparisons and logic give bool. To the logical ops, anything but zero is true. */
ct_tensor ct_eq(ct_tensor a, ct_tensor b);
ct_tensor ct_ne(ct_tensor a, ct_tensor b);
ct_tensor ct_lt(ct_tensor a, ct_tensor b);
ct_tensor ct_le(ct_tensor a, ct_tensor b);
ct_tensor ct_gt(ct_tensor a, ct_tensor b);
ct_tensor ct_ge(ct_tensor a, ct_tensor b);
ct_tensor ct_isnan(ct_tensor x);
ct_tensor ct_isfinite(ct_tensor x);
ct_tensor ct_logical_and(ct_tensor a, ct_tensor b);
ct_tensor ct_logical_or(ct_tensor a, ct_tensor b);
ct_tensor ct_logical_xor(ct_tensor a, ct_tensor b);
ct_tensor ct_logical_not(ct_tensor x);

/* Selection by a bool tensor. */
ct_tensor ct_where(ct_tensor condition, ct_tensor a, ct_tensor b);
ct_tensor ct_masked_fill(ct_tensor x, ct_tensor mask, ct_tensor value); /* keeps x's shape and dtype */

/* Bits of integers; all but the shifts take bools too. A negative or oversized shift shifts everything
 * out. */
ct_tensor ct_bitwise_and(ct_tensor a, ct_tensor b);
ct_tensor ct_bitwise_or(ct_tensor a, ct_tensor b);
ct_tensor ct_bitwise_xor(ct_tensor a, ct_tensor b);
ct_tensor ct_bitwise_not(ct_tensor x);
ct_tensor ct_bitwise_left_shift(ct_tensor a, ct_tensor b);
ct_tensor ct_bitwise_right_shift(ct_tensor a, ct_tensor b);

CT_END_API

#endif
