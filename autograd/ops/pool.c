/* Pooling. Once each window has chosen a tap, or if they average, taking and spreading are each other's
 * gradient. */
#include "autograd/ops/window.h"

#include <inttypes.h>

enum { VALUES_IN, CHOICES };

static void pool_backward(Pullback *p);

static ct_tensor run_pool(const PoolArgs *args, ct_tensor x, ct_tensor choices) {
    static const Op op = {"pool", KERNEL_POOL, pool_backward, {SAVES_INPUT(CHOICES)}};
    const Tensor *given = resolve(op.name, x);
    Call call;
    if (!given ||
        !call_begin(
            &call, &op,
            (ct_tensor[]){in_layout(x, compute_dtype(given->dtype), channels_last(shape_of(given))), choices},
            choices == CT_NONE ? 1 : 2))
        return NULL;
    call.args = args, call.args_bytes = sizeof *args;
    ct_dims shape = shape_of(given);
    for (int d = 0; d < 2; d++)
        shape.at[2 + d] = args->kind == POOL_SPREAD ? args->axes[d].size : args->axes[d].windows;
    Layout layout = channels_last(shape);
    ct_dtype dtype = call.in[VALUES_IN]->dtype;
    return args->kind != POOL_MAX || add_written(&call, dtype, layout) ? call_finish(&call, dtype, &layout)
                                                                       : NULL;
}

static void pool_backward(Pullback *p) {
    PoolArgs args = *(const PoolArgs *)p->args;
    args.kind = args.kind == POOL_SPREAD ? POOL_TAKE : POOL_SPREAD;
    send_gradient(p, VALUES_IN,
                  run_pool(&args, p->grad, p->count > CHOICES ? saved_input(p, CHOICES) : CT_NONE));
}

ct_pool_options ct_pool_defaults(void) {
    return (ct_pool_options){CT_SCALAR, CT_DIMS(0), CT_DIMS(1), .ceil_mode = false,
                             .count_include_pad = true};
}

static bool plan(const char *op, ct_dims shape, ct_dims size, int axes, const ct_pool_options *options,
                 PoolArgs *args) {
    int64_t taps[2];
    if (!read_per_axis(op, "window", size, axes, 1, taps) ||
        !read_spacing(op, options->stride.count ? options->stride : size, options->padding, options->dilation,
                      axes, args->axes))
        return false;
    /* A choice is kept as a float. */
    if (args->kind == POOL_MAX && taps[0] * taps[1] > 1 << 24)
        return FAIL_FALSE(CT_ERR_ARGUMENT,
                          "%s: a window has at most 2^24 elements; ct_max_dims takes any number", op);
    for (int d = 0; d < 2; d++) {
        WindowAxis *axis = &args->axes[d];
        axis->taps = taps[d], axis->size = shape.at[2 + d];
        if (axis->padding > axis->taps / 2)
            return FAIL_FALSE(CT_ERR_ARGUMENT,
                              "%s: the padding, %" PRId64 ", is more than half the window, %" PRId64, op,
                              axis->padding, axis->taps);
        if (args->kind != POOL_MAX && axis->dilation != 1)
            return FAIL_FALSE(CT_ERR_ARGUMENT, "%s: takes no dilation", op);
        if (!count_windows(op, axis, options->ceil_mode))
            return false;
    }
    return true;
}

static ct_tensor pool(const char *op, PoolKind kind, int axes, ct_tensor x, ct_dims size,
                      ct_pool_options options) {
    CT_SCOPED;
    ct_dtype dtype = common_float(op, &x, 1);
    ct_tensor images = dtype ? as_images(op, x, axes) : NULL;
    PoolArgs args = {kind, .counts_padding = options.count_include_pad};
    if (!images || !plan(op, ct_shape(images), size, axes, &options, &args))
        return NULL;
    return ct_escape(like_original(ct_cast(run_pool(&args, images, CT_NONE), dtype), x, axes));
}

ct_tensor ct_max_pool1d(ct_tensor x, int64_t size, ct_pool_options options) {
    return pool("max_pool1d", POOL_MAX, 1, x, CT_DIMS(size), options);
}

ct_tensor ct_max_pool2d(ct_tensor x, ct_dims size, ct_pool_options options) {
    return pool("max_pool2d", POOL_MAX, 2, x, size, options);
}

ct_tensor ct_avg_pool1d(ct_tensor x, int64_t size, ct_pool_options options) {
    return pool("avg_pool1d", POOL_TAKE, 1, x, CT_DIMS(size), options);
}

ct_tensor ct_avg_pool2d(ct_tensor x, ct_dims size, ct_pool_options options) {
    return pool("avg_pool2d", POOL_TAKE, 2, x, size, options);
}
