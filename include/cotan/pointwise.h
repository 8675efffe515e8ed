/* Elementwise ops. Operands broadcast and promote; ct_float and ct_int give the scalar forms. */
#ifndef COTAN_POINTWISE_H
#define COTAN_POINTWISE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Arithmetic. Integers wrap on overflow. */
ct_tensor ct_add(ct_tensor a, ct_tensor b);
ct_tensor ct_sub(ct_tensor a, ct_tensor b);
ct_tensor ct_mul(ct_tensor a, ct_tensor b);
ct_tensor ct_div(ct_tensor a, ct_tensor b); /* integers truncate, as in C; dividing them by 0 is an error */
ct_tensor ct_pow(ct_tensor a, ct_tensor b); /* a negative power of an integer is an error */
ct_tensor ct_neg(ct_tensor x);
ct_tensor ct_square(ct_tensor x);

/* Functions. Integers give f32. */
ct_tensor ct_exp(ct_tensor x);
ct_tensor ct_log(ct_tensor x);
ct_tensor ct_log1p(ct_tensor x);
ct_tensor ct_sqrt(ct_tensor x);
ct_tensor ct_tanh(ct_tensor x);
ct_tensor ct_relu(ct_tensor x); /* keeps an integer dtype */

/* Comparisons give bool. */
ct_tensor ct_eq(ct_tensor a, ct_tensor b);
ct_tensor ct_ne(ct_tensor a, ct_tensor b);
ct_tensor ct_lt(ct_tensor a, ct_tensor b);
ct_tensor ct_le(ct_tensor a, ct_tensor b);
ct_tensor ct_gt(ct_tensor a, ct_tensor b);
ct_tensor ct_ge(ct_tensor a, ct_tensor b);
ct_tensor ct_isnan(ct_tensor x);
ct_tensor ct_logical_and(ct_tensor a, ct_tensor b);
ct_tensor ct_logical_or(ct_tensor a, ct_tensor b);

ct_tensor ct_where(ct_tensor condition, ct_tensor a, ct_tensor b); /* condition is bool */

CT_END_API

#endif
