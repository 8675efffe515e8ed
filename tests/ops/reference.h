/* Textbook definitions in long double, for the rows whose reference is more than an expression. */
#pragma once

#include "array.h"

/* Of a 1-D array. */
Real total(Array values);
Real average(Array values);
Real product(Array values);
Real variance(Array values, Real correction);
Real p_norm(Array values, Real p);
Real log_total_exp(Array values);
Real count_true(Array values);
int64_t position_of_rank(Array values, int64_t rank, bool descending); /* in a stable sort */
Real value_of_rank(Array values, int64_t rank, bool descending);

/* The sum over k of a[..., row, k] * b[k, column]. */
Real inner_product(Array a, Array b, ct_dims index);
Real scattered(Array into, Array positions, Array source, ct_dims index, int dim, bool adds);
Real mean_cross_entropy(Array logits, Array targets);

Real whole_power(Real base, Real exponent);
Real reference_digamma(Real x);
