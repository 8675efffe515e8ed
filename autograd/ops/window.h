/* The options and shapes that convolution and pooling share. Kernels see 4-D tensors and two axes. */
#pragma once

#include "autograd/ops/fused.h"

/* Reads an option that has one number, or one for each of the op's `axes`. A missing first axis gets `least`.
 */
bool read_per_axis(const char *op, const char *name, ct_dims given, int axes, int64_t least,
                   int64_t values[2]);
/* Sets the strides, paddings and dilations. */
bool read_spacing(const char *op, ct_dims stride, ct_dims padding, ct_dims dilation, int axes,
                  WindowAxis found[2]);
/* Sets the number of windows from the rest, and fails if there is none. */
bool count_windows(const char *op, WindowAxis *axis, bool rounds_up);

/* x as [batch, channels, height, width]. Only its batch may be empty. */
ct_tensor as_images(const char *op, ct_tensor x, int axes);
/* Drops the dims that as_images added to `original`. */
ct_tensor like_original(ct_tensor images, ct_tensor original, int axes);
