/* Convolutions. One op makes the output, the image or the weight from the other two, and is its own gradient.
 */
#include "autograd/ops/window.h"

#include <inttypes.h>

enum { BIAS = 2, ROLES = 3 };

static void convolve_backward(Pullback *p);

/* of has a tensor for each role but the one to make. A weight is laid out as `shaped` is. */
static ct_tensor convolve(const ConvolutionArgs *args, const ct_tensor *of, ct_tensor bias, Layout shaped) {
    static const Op op = {
        "convolution", KERNEL_CONVOLUTION, convolve_backward, {SAVES_INPUT(1), SAVES_INPUT(0)}};
    ct_tensor operands[] = {of[args->makes == CONVOLVED_IMAGE], of[args->makes == CONVOLVED_OUTPUT ? 1 : 2],
                            bias};
    Call call;
    if (!call_begin(&call, &op, operands, bias == CT_NONE ? 2 : 3))
        return NULL;
    call.args = args, call.args_bytes = sizeof *args;
    Layout layout = args->makes == CONVOLVED_WEIGHT ? shaped : channels_last(layout_shape(&shaped));
    ct_dtype dtype = call.in[0]->dtype;
    if (args->makes == CONVOLVED_WEIGHT && call.in[0]->numel == 0)
        return call_record(&call, filled_with_int(op.name, call.backend, dtype, &layout, 0));
    return call_finish(&call, dtype, &layout);
}

static void convolve_backward(Pullback *p) {
    const ConvolutionArgs *forward = p->args;
    const Convolved roles[] = {forward->makes == CONVOLVED_IMAGE, forward->makes == CONVOLVED_OUTPUT ? 1 : 2};
    if (wants(p, BIAS))
        send_gradient(p, BIAS, ct_sum_dims(p->grad, CT_DIMS(0, 2, 3), false));
    for (int input = 1; input >= 0; input--) {
        if (!wants(p, input))
            continue;
        ct_tensor of[ROLES] = {0};
        of[forward->makes] = p->grad, of[roles[!input]] = saved_input(p, !input);
        ConvolutionArgs args = *forward;
        args.makes = roles[input];
        send_gradient(p, input, convolve(&args, of, CT_NONE, input_layout(p, input)));
    }
}

ct_conv_options ct_conv_defaults(void) {
    return (ct_conv_options){CT_DIMS(1), CT_DIMS(0), CT_DIMS(1), CT_DIMS(0), 1};
}

/* Sets the size of the result along an axis of the given size. */
static bool size_transposed(const char *op, WindowAxis *axis, int64_t extra) {
    if (extra >= max64(axis->stride, axis->dilation))
        return FAIL_FALSE(CT_ERR_ARGUMENT,
                          "%s: the output padding must be less than the stride or the dilation", op);
    axis->windows = axis->size;
    double size = (double)(axis->windows - 1) * (double)axis->stride +
                  (double)(axis->taps - 1) * (double)axis->dilation + (double)(1 + extra - 2 * axis->padding);
    if (size < 1 || size > 0x1p52)
        return FAIL_FALSE(CT_ERR_SHAPE, "%s: the result would have a size of %.0f", op, size);
    axis->size = (int64_t)size;
    return true;
}

/* Fills in args, and the shape of the result. */
static bool plan(const char *op, ct_tensor x, ct_tensor weight, int axes, const ct_conv_options *options,
                 ConvolutionArgs *args, ct_dims *shape) {
    const bool transposes = args->makes == CONVOLVED_IMAGE;
    const ct_dims w = ct_shape(weight);
    int64_t extra[2];
    if (!read_spacing(op, options->stride, options->padding, options->dilation, axes, args->axes) ||
        !read_per_axis(op, "output padding", options->output_padding, axes, 0, extra))
        return false;
    if (args->groups < 1 || (!transposes && (extra[0] || extra[1])))
        return FAIL_FALSE(CT_ERR_ARGUMENT,
                          "%s: needs at least one group, and takes output padding only if it is transposed",
                          op);
    if (w.count != axes + 2 || ct_numel(weight) == 0 || w.at[0] % args->groups != 0 ||
        shape->at[1] != (transposes ? w.at[0] : w.at[1] * args->groups))
        return FAIL_FALSE(CT_ERR_SHAPE,
                          "%s: x is %s and the weight is %s, but in %" PRId64
                          " groups the weight must be [%s, %s]",
                          op, DIMS_TEXT(ct_shape(x)), DIMS_TEXT(w), args->groups,
                          transposes ? "channels, out / groups" : "out, channels / groups",
                          axes == 1 ? "taps" : "height, width");
    shape->at[1] = transposes ? w.at[1] * args->groups : w.at[0];
    for (int d = 0; d < 2; d++) {
        WindowAxis *axis = &args->axes[d];
        axis->taps = d + axes < 2 ? 1 : w.at[d + axes], axis->size = shape->at[2 + d];
        if (!(transposes ? size_transposed(op, axis, extra[d]) : count_windows(op, axis, false)))
            return false;
        shape->at[2 + d] = transposes ? axis->size : axis->windows;
    }
    return true;
}

static ct_tensor convolution(const char *op, Convolved makes, int axes, ct_tensor x, ct_tensor weight,
                             ct_tensor bias, ct_conv_options options) {
    CT_SCOPED;
    ct_dtype dtype = autocast_dtype(common_float(op, (ct_tensor[]){x, weight, bias}, 3));
    ct_tensor images = dtype && resolve(op, weight) ? as_images(op, x, axes) : NULL;
    ConvolutionArgs args = {makes, .groups = options.groups};
    ct_dims shape = ct_shape(images);
    if (!images || !plan(op, x, weight, axes, &options, &args, &shape) ||
        !check_optional(op, "bias", bias, CT_DIMS(shape.at[1])))
        return NULL;
    images = ct_cast(images, dtype);
    ct_tensor of[ROLES] = {images, ct_cast(axes == 1 ? ct_unsqueeze(weight, 2) : weight, dtype), images};
    bias = bias == CT_NONE ? bias : in_layout(bias, dtype, row_major(CT_DIMS(shape.at[1])));
    return ct_escape(like_original(convolve(&args, of, bias, row_major(shape)), x, axes));
}

ct_tensor ct_conv1d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options) {
    return convolution("conv1d", CONVOLVED_OUTPUT, 1, x, weight, bias, options);
}

ct_tensor ct_conv2d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options) {
    return convolution("conv2d", CONVOLVED_OUTPUT, 2, x, weight, bias, options);
}

ct_tensor ct_conv_transpose2d(ct_tensor x, ct_tensor weight, ct_tensor bias, ct_conv_options options) {
    return convolution("conv_transpose2d", CONVOLVED_IMAGE, 2, x, weight, bias, options);
}
