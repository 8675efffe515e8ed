#include "autograd/ops/window.h"

#include <inttypes.h>

enum { LARGEST_OPTION = 1 << 20 };

bool read_per_axis(const char *op, const char *name, ct_dims given, int axes, int64_t least,
                   int64_t values[2]) {
    bool valid = given.count == 1 || given.count == axes;
    for (int d = 0; valid && d < given.count; d++)
        valid = given.at[d] >= least && given.at[d] <= LARGEST_OPTION;
    if (!valid)
        return FAIL_FALSE(CT_ERR_ARGUMENT, "%s: the %s is %s, but must be %s from %" PRId64 " to %d", op,
                          name, DIMS_TEXT(given), axes == 1 ? "one number" : "one or two numbers", least,
                          LARGEST_OPTION);
    values[0] = axes == 1 ? least : given.at[0], values[1] = given.at[given.count - 1];
    return true;
}

bool read_spacing(const char *op, ct_dims stride, ct_dims padding, ct_dims dilation, int axes,
                  WindowAxis found[2]) {
    int64_t strides[2], paddings[2], dilations[2];
    if (!read_per_axis(op, "stride", stride, axes, 1, strides) ||
        !read_per_axis(op, "padding", padding, axes, 0, paddings) ||
        !read_per_axis(op, "dilation", dilation, axes, 1, dilations))
        return false;
    for (int d = 0; d < 2; d++)
        found[d] = (WindowAxis){.stride = strides[d], .padding = paddings[d], .dilation = dilations[d]};
    return true;
}

bool count_windows(const char *op, WindowAxis *axis, bool rounds_up) {
    int64_t padded = axis->size + 2 * axis->padding + (rounds_up ? axis->stride - 1 : 0);
    if (axis->taps - 1 > (padded - 1) / axis->dilation)
        return FAIL_FALSE(CT_ERR_SHAPE,
                          "%s: a window of %" PRId64 " with dilation %" PRId64
                          " does not fit in a size of %" PRId64 " with padding %" PRId64,
                          op, axis->taps, axis->dilation, axis->size, axis->padding);
    axis->windows = (padded - (axis->taps - 1) * axis->dilation - 1) / axis->stride + 1;
    /* A window that is added by rounding up must start before the padding at the end. */
    axis->windows -= rounds_up && tap_place(axis, axis->windows - 1, 0) >= axis->size;
    return true;
}

ct_tensor as_images(const char *op, ct_tensor x, int axes) {
    const Tensor *t = resolve(op, x);
    if (!t)
        return NULL;
    bool valid = t->rank == axes + 1 || t->rank == axes + 2;
    for (int d = t->rank - axes - 1; valid && d < t->rank; d++)
        valid = t->axes[d].size > 0;
    if (!valid)
        return FAIL_NULL(
            CT_ERR_SHAPE,
            "%s: x is %s, but must be [batch, channels, %s], where only the batch may be empty or missing",
            op, SHAPE_TEXT(t), axes == 1 ? "length" : "height, width");
    x = t->rank == axes + 1 ? ct_unsqueeze(x, 0) : x;
    return axes == 1 ? ct_unsqueeze(x, 2) : x;
}

ct_tensor like_original(ct_tensor images, ct_tensor original, int axes) {
    images = axes == 1 ? ct_squeeze(images, 2) : images;
    return ct_shape(original).count == axes + 1 ? ct_squeeze(images, 0) : images;
}
