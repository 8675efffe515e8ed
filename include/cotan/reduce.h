/* Reductions, over all elements or over the listed dims. An empty list reduces nothing. */
#ifndef COTAN_REDUCE_H
#define COTAN_REDUCE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Integer sums and products are 64-bit, and their mean is f64. */
ct_tensor ct_sum(ct_tensor x);
ct_tensor ct_sum_dims(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor ct_mean(ct_tensor x);
ct_tensor ct_mean_dims(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor ct_prod(ct_tensor x);
ct_tensor ct_prod_dims(ct_tensor x, ct_dims dims, bool keepdim);

/* NaN wins, ties share the gradient evenly, and an empty dim is an error. */
ct_tensor ct_max(ct_tensor x);
ct_tensor ct_max_dims(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor ct_min(ct_tensor x);
ct_tensor ct_min_dims(ct_tensor x, ct_dims dims, bool keepdim);
/* The i64 position of the first extreme, or of the first NaN. */
ct_tensor ct_argmax(ct_tensor x, int dim, bool keepdim);
ct_tensor ct_argmin(ct_tensor x, int dim, bool keepdim);

ct_tensor ct_any(ct_tensor x);
ct_tensor ct_any_dims(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor ct_all(ct_tensor x);
ct_tensor ct_all_dims(ct_tensor x, ct_dims dims, bool keepdim);

/* The divisor is the number of elements less correction, which is 1 in the short forms. Integers give f64. */
ct_tensor ct_var(ct_tensor x);
ct_tensor ct_var_dims(ct_tensor x, ct_dims dims, double correction, bool keepdim);
ct_tensor ct_std(ct_tensor x);
ct_tensor ct_std_dims(ct_tensor x, ct_dims dims, double correction, bool keepdim);
/* The vector p-norm; p may be 0 or infinite. Where a norm or a deviation is 0, so is its gradient. */
ct_tensor ct_norm(ct_tensor x, double p);
ct_tensor ct_norm_dims(ct_tensor x, double p, ct_dims dims, bool keepdim);

/* These do not overflow on large values. Integers give f32. */
ct_tensor ct_logsumexp(ct_tensor x);
ct_tensor ct_logsumexp_dims(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor ct_softmax(ct_tensor x, int dim);
ct_tensor ct_log_softmax(ct_tensor x, int dim);

CT_END_API

#endif
