/* Convolution and pooling, on floats. x is [batch, channels, length] or [batch, channels, height, width], and
 * may lack the batch. Results have their channels last in memory, which is also the fastest order for x. Each
 * ct_dims in the options has one number for both axes, or one for each. */
#ifndef COTAN_CONVOLUTION_H
#define COTAN_CONVOLUTION_H

#include <cotan/types.h>

CT_BEGIN_API

typedef struct {
    ct_dims stride, padding, dilation; /* 1, 0, 1; each at most 2^20 */
    ct_dims output_padding;            /* 0; for a transposed convolution, what is added to each size */
    int64_t groups;                    /* 1 */
} ct_conv_options;
ct_conv_options ct_conv_defaults(void);

/* weight is [out, in / groups, taps...], and bias [out] or CT_NONE. */
ct_tensor ct_conv1d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options);
ct_tensor ct_conv2d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options);
/* weight is [in, out / groups, height, width]. */
ct_tensor ct_conv_transpose2d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options);

typedef struct {
    ct_dims stride;            /* no numbers, for the window's size */
    ct_dims padding, dilation; /* 0 and 1. Padding is at most half a window, and an average has no dilation */
    bool ceil_mode;            /* false: a window that runs past the padding is dropped */
    bool count_include_pad;    /* true: an average counts the padding */
} ct_pool_options;
ct_pool_options ct_pool_defaults(void);

/* NaN wins, and the first of equal values gets the gradient. */
ct_tensor ct_max_pool1d(ct_tensor x, int64_t size, ct_pool_options options);
ct_tensor ct_max_pool2d(ct_tensor x, ct_dims size, ct_pool_options options);
ct_tensor ct_avg_pool1d(ct_tensor x, int64_t size, ct_pool_options options);
ct_tensor ct_avg_pool2d(ct_tensor x, ct_dims size, ct_pool_options options);

CT_END_API

#endif
