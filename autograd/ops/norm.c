/* Layer and RMS norms work on the rows of a matrix, and batch norm on its columns. */
#include "autograd/ops/fused.h"
#include "tensor/thread.h"

enum { X, BIAS, WEIGHT, STATS, MEAN = STATS, SCALE };

static ct_tensor normalised(const ct_tensor *in, const NormArgs *args, int dim) {
    ct_tensor x = ct_cast(in[X], ct_dtype_of(in[WEIGHT]));
    ct_tensor centred = args->centres ? ct_sub(x, ct_mean_dims(x, CT_DIMS(dim), true)) : x;
    ct_tensor spread = ct_add(ct_mean_dims(ct_square(centred), CT_DIMS(dim), true), ct_float(args->epsilon));
    return ct_cast(multiply_add(ct_mul(centred, ct_rsqrt(spread)), in[WEIGHT], in[BIAS]), ct_dtype_of(in[X]));
}

static ct_tensor rows_by_ops(const ct_tensor *in, const void *args) {
    return normalised(in, args, 1);
}

static ct_tensor columns_by_ops(const ct_tensor *in, const void *args) {
    return normalised(in, args, 0);
}

/* Any kind but NORM_ROWS. */
static ct_tensor run_norm(NormArgs args, NormKind kind, const ct_tensor *operands, int count) {
    static const Op op = {"norm", KERNEL_NORM};
    Tensor *inputs[MOST_FUSED_INPUTS];
    Call call;
    if (!call_begin_many(&call, &op, operands, count, inputs))
        return NULL;
    args.kind = kind, call.args = &args;
    Layout layout = row_major(!makes_sums(kind) ? shape_of(inputs[X]) : CT_DIMS(2, inputs[X]->axes[1].size));
    return adopt(
        call_run(&call, makes_sums(kind) ? compute_dtype(inputs[X]->dtype) : inputs[X]->dtype, &layout));
}

static void send_sums(Pullback *p, ct_tensor by_weight, ct_tensor sums) {
    if (wants(p, WEIGHT))
        send_gradient(p, WEIGHT, by_weight);
    if (wants(p, BIAS))
        send_gradient(p, BIAS, ct_select(sums, 0, 1));
}

static void rows_backward(Pullback *p) {
    const NormArgs *args = p->args;
    if (p->recording) {
        backward_through(p, rows_by_ops, STATS);
        return;
    }
    ct_tensor x = saved_input(p, X), g = ct_contiguous(p->grad), stats = saved_input(p, STATS);
    if (wants(p, WEIGHT) || wants(p, BIAS)) {
        ct_tensor sums = run_norm(*args, NORM_ROW_SUMS, (ct_tensor[]){x, g, stats}, 3);
        send_sums(p, ct_select(sums, 0, 0), sums);
    }
    if (wants(p, X))
        send_gradient(p, X,
                      run_norm(*args, NORM_ROWS_GRAD, (ct_tensor[]){x, g, saved_input(p, WEIGHT), stats}, 4));
}

static bool check_epsilon(const char *op, double epsilon) {
    return epsilon >= 0 ||
           FAIL_FALSE(CT_ERR_ARGUMENT, "%s: epsilon is %g, but must be at least 0", op, epsilon);
}

/* The kernel widens a half type itself. */
static ct_tensor dense_values(ct_tensor x, ct_dtype compute) {
    return in_layout(x, compute_dtype(ct_dtype_of(x)) == compute ? ct_dtype_of(x) : compute,
                     row_major(ct_shape(x)));
}

static ct_tensor norm_rows(const Op *op, ct_tensor x, ct_dims shape, ct_tensor weight, ct_tensor bias,
                           NormArgs args) {
    CT_SCOPED;
    ct_dtype dtype = common_float(op->name, (ct_tensor[]){x, weight, bias}, 3);
    if (!dtype || !check_shape(op->name, shape) || !check_epsilon(op->name, args.epsilon))
        return NULL;
    const ct_dims whole = ct_shape(x);
    const int first = whole.count - shape.count;
    if (shape.count == 0 || first < 0 ||
        memcmp(whole.at + first, shape.at, (size_t)shape.count * sizeof *shape.at) != 0)
        return FAIL_NULL(CT_ERR_SHAPE, "%s: x is %s, which does not end in the dims %s", op->name,
                         DIMS_TEXT(whole), DIMS_TEXT(shape));
    if (!check_optional(op->name, "weight", weight, shape) || !check_optional(op->name, "bias", bias, shape))
        return NULL;

    const int64_t length = count_terms(shape, ~0U), rows = count_terms(whole, (1U << first) - 1);
    dtype = compute_dtype(dtype);
    ct_tensor operands[] = {ct_reshape(dense_values(x, dtype), CT_DIMS(rows, length)),
                            dense_or(bias, 0, shape, dtype, x), dense_or(weight, 1, shape, dtype, x)};
    for (int i = BIAS; shape.count > 1 && i <= WEIGHT; i++)
        operands[i] = ct_reshape(operands[i], CT_DIMS(length));
    Tensor *inputs[MOST_FUSED_INPUTS];
    Call call;
    if (!call_begin_many(&call, op, operands, STATS, inputs) ||
        !add_written(&call, dtype, row_major(CT_DIMS(rows, 2))))
        return NULL;
    CALL_ARGS(&call, args);
    Layout layout = layout_of(inputs[X]);
    ct_tensor result = rows && length ? call_finish(&call, inputs[X]->dtype, &layout)
                                      : multiply_add(operands[X], operands[WEIGHT], operands[BIAS]);
    return ct_escape(ct_cast(ct_reshape(result, whole), ct_dtype_of(x)));
}

ct_tensor ct_layer_norm(ct_tensor x, ct_dims shape, ct_tensor weight, ct_tensor bias, double epsilon) {
    static const Op op = {"layer_norm", KERNEL_NORM, rows_backward, .saves_inputs = true};
    return norm_rows(&op, x, shape, weight, bias, (NormArgs){NORM_ROWS, true, epsilon});
}

ct_tensor ct_rms_norm(ct_tensor x, ct_dims shape, ct_tensor weight, double epsilon) {
    static const Op op = {"rms_norm", KERNEL_NORM, rows_backward, .saves_inputs = true};
    return norm_rows(&op, x, shape, weight, CT_NONE, (NormArgs){NORM_ROWS, false, epsilon});
}

static void columns_backward(Pullback *p) {
    if (p->recording) {
        backward_through(p, columns_by_ops, STATS);
        return;
    }
    ct_tensor x = saved_input(p, X), g = ct_contiguous(p->grad), mean = saved_input(p, MEAN),
              scale = saved_input(p, SCALE);
    ct_tensor sums = run_norm(*(const NormArgs *)p->args, NORM_COLUMN_SUMS, (ct_tensor[]){x, g, mean}, 3);
    ct_tensor by_weight = ct_mul(ct_select(sums, 0, 0), scale);
    if (wants(p, X)) {
        ct_tensor gain = ct_mul(scale, saved_input(p, WEIGHT)), share = ct_div(gain, ct_int(-ct_size(x, 0)));
        ct_tensor slope = ct_mul(ct_mul(by_weight, scale), share);
        ct_tensor offset = ct_sub(ct_mul(ct_select(sums, 0, 1), share), ct_mul(mean, slope));
        ct_tensor factors = ct_cat((ct_tensor[]){gain, slope, offset}, 3, 0);
        send_gradient(p, X, run_norm((NormArgs){0}, NORM_COLUMNS_GRAD, (ct_tensor[]){x, g, factors}, 3));
    }
    send_sums(p, by_weight, sums);
}

static ct_tensor shifted_and_scaled(const ct_tensor *in) {
    ct_tensor gain = ct_mul(in[SCALE], in[WEIGHT]);
    bool is_tracked =
        ct_is_tracked(gain) || ct_is_tracked(in[X]) || ct_is_tracked(in[BIAS]) || ct_is_tracked(in[MEAN]);
    if (is_tracked && !this_thread.no_grad)
        return multiply_add(ct_sub(in[X], in[MEAN]), gain, in[BIAS]);
    return run_norm((NormArgs){0}, NORM_COLUMNS, (ct_tensor[]){in[X], in[BIAS], gain, in[MEAN]}, 4);
}

static ct_tensor followed(ct_tensor running, ct_tensor latest, double momentum) {
    return multiply_add(ct_sub(latest, running), ct_float(momentum), running);
}

static ct_tensor train_columns(ct_tensor *in, const ct_batch_norm_options *options) {
    static const Op op = {"batch_norm", KERNEL_NORM, columns_backward, .saves_inputs = true};
    const NormArgs args = {NORM_SQUARES, true, options->epsilon};
    const int64_t rows = ct_size(in[X], 0);
    bool was_enabled = ct_set_grad_enabled(false);
    in[MEAN] = wide_mean(in[X], CT_DIMS(0));
    ct_tensor squares =
        ct_select(run_norm(args, NORM_SQUARES, (ct_tensor[]){in[X], in[X], in[MEAN]}, 3), 0, 0);
    in[SCALE] = ct_rsqrt(multiply_add(squares, ct_float(1 / (double)rows), ct_float(args.epsilon)));
    ct_tensor value = shifted_and_scaled(in);
    if (value && options->running_mean != CT_NONE) {
        ct_tensor variance =
            followed(options->running_var, ct_div(squares, ct_int(rows - 1)), options->momentum);
        if (!variance ||
            ct_assign(options->running_mean, followed(options->running_mean, in[MEAN], options->momentum)) ||
            ct_assign(options->running_var, variance))
            return NULL;
    }
    ct_set_grad_enabled(was_enabled);
    Tensor *inputs[MOST_FUSED_INPUTS];
    Call call;
    if (!call_begin_many(&call, &op, in, SCALE + 1, inputs))
        return NULL;
    CALL_ARGS(&call, args);
    return call_record_value(&call, value);
}

ct_batch_norm_options ct_batch_norm_defaults(void) {
    return (ct_batch_norm_options){CT_NONE, CT_NONE, CT_NONE, CT_NONE, true, 0.1, 1e-5};
}

static bool check_batch_norm(const char *op, ct_dims shape, const ct_batch_norm_options *o) {
    if (shape.count < 2)
        return FAIL_FALSE(CT_ERR_SHAPE, "%s: x is %s, but must be [batch, channels, ...]", op,
                          DIMS_TEXT(shape));
    if (o->training && count_terms(shape, ~2U) == 1)
        return FAIL_FALSE(CT_ERR_SHAPE,
                          "%s: x is %s, but training needs more than one value for each channel", op,
                          DIMS_TEXT(shape));
    if ((o->running_mean == CT_NONE) != (o->running_var == CT_NONE) ||
        (!o->training && o->running_mean == CT_NONE))
        return FAIL_FALSE(CT_ERR_ARGUMENT, "%s: needs both running statistics, or in training neither", op);
    if (!(o->momentum >= 0 && o->momentum <= 1))
        return FAIL_FALSE(CT_ERR_ARGUMENT, "%s: the momentum is %g, but must be from 0 to 1", op,
                          o->momentum);
    const ct_dims channels = CT_DIMS(shape.at[1]);
    return check_epsilon(op, o->epsilon) && check_optional(op, "weight", o->weight, channels) &&
           check_optional(op, "bias", o->bias, channels) &&
           check_optional(op, "running mean", o->running_mean, channels) &&
           check_optional(op, "running variance", o->running_var, channels);
}

ct_tensor ct_batch_norm(ct_tensor x, ct_batch_norm_options options) {
    const char *op = "batch_norm";
    CT_SCOPED;
    ct_dtype dtype = common_float(
        op, (ct_tensor[]){x, options.weight, options.bias, options.running_mean, options.running_var}, 5);
    if (!dtype || !check_batch_norm(op, ct_shape(x), &options))
        return NULL;
    dtype = compute_dtype(dtype);
    /* With the channels moved last, x is a matrix. */
    ct_dims order = {.count = ct_shape(x).count}, back = order, channels = CT_DIMS(ct_size(x, 1));
    for (int d = 0; d < order.count; d++)
        back.at[order.at[d] = d == 0 ? 0 : d + 1 < order.count ? d + 1 : 1] = d;
    ct_tensor moved = ct_permute(x, order);
    ct_tensor in[SCALE + 1] = {ct_flatten(dense_values(moved, dtype), 0, -2),
                               dense_or(options.bias, 0, channels, dtype, x),
                               dense_or(options.weight, 1, channels, dtype, x)};
    if (!options.training) {
        in[MEAN] = in_layout(options.running_mean, dtype, row_major(channels));
        in[SCALE] = ct_rsqrt(ct_add(ct_cast(options.running_var, dtype), ct_float(options.epsilon)));
    }
    ct_tensor result = ct_numel(x) == 0   ? ct_mul(in[X], ct_add(in[WEIGHT], in[BIAS]))
                       : options.training ? train_columns(in, &options)
                                          : shifted_and_scaled(in);
    return ct_escape(ct_cast(ct_permute(ct_reshape(result, ct_shape(moved)), back), ct_dtype_of(x)));
}
