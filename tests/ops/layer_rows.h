/* What the rows of layers.def need: calls that fit the cases' tensors to each op, and references in long
 * double. */
#pragma once

#include "array.h"

ct_tensor as_images(ct_tensor a);
ct_tensor as_lines(ct_tensor a);
/* A weight that repeats these taps for each of x's channels, which go in this dim. */
ct_tensor for_channels(ct_tensor taps, ct_tensor x, int dim);
ct_conv_options padded_conv(int64_t stride);
ct_pool_options padded_pool(void);
ct_tensor first_keys(ct_tensor t);
/* Each line is a sequence of single numbers, for a cell of one unit. */
ct_tensor as_steps(ct_tensor a);
ct_tensor from_steps(ct_tensor steps);
ct_rnn_weights one_unit(ct_tensor numbers, int64_t gates);

Array matrix(Array a); /* as as_lines has it */
/* These see a as planes of this height. Windows are 3 x 3, with a padding of 1. */
Real convolved(Array a, Array taps, int64_t height, int64_t row, int64_t column);
Real deconvolved(Array a, Array taps, int64_t row, int64_t column);
Real pooled(Array a, int64_t height, int64_t plane, int64_t row, int64_t column, bool takes_largest);
Real standardised(Real value, Array among, bool centres);
Real attended(Array q, Array k, Array v, ct_dims index, int64_t keys);
Real turned(Array a, ct_dims index);
Real recurred(Array steps, Array numbers, bool is_lstm);
Real huber(Real distance, Real delta);
Real smoothed_loss(Array logits, int64_t target);
