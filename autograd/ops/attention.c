#include "autograd/ops/fused.h"
#include "tensor/thread.h"

#include <math.h>

static ct_tensor attention_with_dropout(const ct_tensor *in, const AttentionArgs *args, double dropout) {
    const ct_dtype dtype = ct_dtype_of(in[QUERIES]), compute = compute_dtype(dtype);
    ct_tensor hidden = ct_float(-HUGE_VAL);
    ct_tensor scores =
        ct_mul(ct_matmul_as(in[QUERIES], ct_transpose(in[KEYS], -1, -2), compute), ct_float(args->scale));
    if (args->masked && ct_dtype_of(in[ATTENTION_MASK]) == CT_BOOL)
        scores = ct_where(in[ATTENTION_MASK], scores, hidden);
    else if (args->masked)
        scores = ct_add(scores, ct_cast(in[ATTENTION_MASK], compute));
    if (args->causal && scores) {
        ct_tensor queries = ct_unsqueeze(positions_beside(scores, ct_size(scores, -2), CT_I64), 1);
        scores =
            ct_where(ct_le(positions_beside(scores, ct_size(scores, -1), CT_I64), queries), scores, hidden);
    }
    ct_tensor blind = args->masked ? ct_all_dims(ct_eq(scores, hidden), CT_DIMS(-1), true) : NULL;
    ct_tensor shares = ct_softmax(args->masked ? ct_where(blind, ct_int(0), scores) : scores, -1);
    shares = ct_dropout(args->masked ? ct_where(blind, ct_int(0), shares) : shares, dropout, true);
    return ct_matmul_as(shares, in[VALUES], dtype);
}

static ct_tensor attention_by_ops(const ct_tensor *in, const void *args) {
    return attention_with_dropout(in, args, 0);
}

/* Ordered in memory as t is, but with contiguous rows of this length. */
static Layout rows_like(const Tensor *t, int64_t length) {
    Layout layout = layout_of(t);
    layout.axes[t->rank - 1] = (Axis){length, 1};
    for (int d = 0; d < t->rank - 1; d++)
        layout.axes[d].stride *= 2;
    layout_pack(&layout);
    return layout;
}

static ct_tensor with_contiguous_rows(ct_tensor t) {
    ct_dims strides = ct_strides(t);
    return strides.count > 0 && strides.at[strides.count - 1] != 1 && ct_size(t, -1) > 1 ? ct_contiguous(t)
                                                                                         : t;
}

static void attention_backward(Pullback *p) {
    static const Op op = {"attention", KERNEL_ATTENTION};
    if (p->recording) {
        backward_through(p, attention_by_ops, p->count);
        return;
    }
    ct_tensor operands[MOST_FUSED_INPUTS], grads[VALUES + 1] = {0};
    Tensor *in[MOST_FUSED_INPUTS];
    for (int i = 0; i < p->count; i++)
        operands[i] = saved_input(p, i);
    operands[p->count] = with_contiguous_rows(p->grad);
    Call call;
    bool ok = call_begin_many(&call, &op, operands, p->count + 1, in);
    for (int i = KEYS; ok && i <= VALUES; i++)
        ok = (grads[i] = add_written(&call, compute_dtype(in[i]->dtype),
                                     rows_like(in[i], ct_size(operands[i], -1)))) != NULL;
    if (ok) {
        call.args = p->args;
        Layout layout = rows_like(in[QUERIES], ct_size(operands[QUERIES], -1));
        grads[QUERIES] = adopt(call_run(&call, compute_dtype(in[QUERIES]->dtype), &layout));
    }
    p->failed |= !grads[QUERIES];
    for (int i = QUERIES; !p->failed && i <= VALUES; i++)
        if (wants(p, i))
            send_gradient(p, i, grads[i]);
}

ct_attention_options ct_attention_defaults(void) {
    return (ct_attention_options){CT_NONE, false, CT_USUAL_SCALE, 0};
}

static ct_dims with_last_two(ct_dims shape, int64_t rows, int64_t columns) {
    shape.at[shape.count - 2] = rows, shape.at[shape.count - 1] = columns;
    return shape;
}

/* Sets *scores to the shape [batch..., queries, keys]. */
static bool check_shapes(const ct_tensor *in, ct_dims *scores) {
    ct_dims shapes[] = {ct_shape(in[QUERIES]), ct_shape(in[KEYS]), ct_shape(in[VALUES])};
    bool valid = shapes[QUERIES].count >= 2 && shapes[KEYS].count >= 2 && shapes[VALUES].count >= 2 &&
                 ct_size(in[QUERIES], -1) == ct_size(in[KEYS], -1) &&
                 ct_size(in[KEYS], -2) == ct_size(in[VALUES], -2);
    *scores = valid ? CT_DIMS(ct_size(in[QUERIES], -2), ct_size(in[KEYS], -2)) : CT_SCALAR;
    for (int i = QUERIES; valid && i <= VALUES; i++)
        valid = broadcast_into(scores, with_last_two(shapes[i], 1, 1));
    return valid ||
           FAIL_FALSE(CT_ERR_SHAPE,
                      "attention: q is %s, k %s and v %s, but they must be [..., queries, depth], [..., "
                      "keys, depth] and [..., keys, any]",
                      DIMS_TEXT(shapes[QUERIES]), DIMS_TEXT(shapes[KEYS]), DIMS_TEXT(shapes[VALUES]));
}

static bool check_mask(ct_tensor mask, ct_dims scores) {
    const Tensor *t = resolve("attention", mask);
    if (t && is_integer(t->dtype))
        return FAIL_FALSE(CT_ERR_DTYPE, "attention: the mask must be bool or a float, not %s",
                          ct_dtype_name(t->dtype));
    return t && (broadcasts_to(shape_of(t), scores) ||
                 FAIL_FALSE(CT_ERR_SHAPE, "attention: the mask, %s, does not broadcast to the scores, %s",
                            SHAPE_TEXT(t), DIMS_TEXT(scores)));
}

ct_tensor ct_scaled_dot_product_attention(ct_tensor q, ct_tensor k, ct_tensor v,
                                          ct_attention_options options) {
    static const Op op = {"attention", KERNEL_ATTENTION, attention_backward, .saves_inputs = true};
    CT_SCOPED;
    ct_tensor operands[] = {q, k, v, options.mask};
    ct_dtype dtype = autocast_dtype(common_float(op.name, operands, VALUES + 1));
    AttentionArgs args = {options.scale, options.causal, options.mask != CT_NONE};
    ct_dims scores;
    if (!dtype || !resolve(op.name, k) || !resolve(op.name, v) || !check_shapes(operands, &scores) ||
        (args.masked && !check_mask(options.mask, scores)))
        return NULL;
    if (!(isfinite(args.scale) && (args.scale >= 0 || args.scale == CT_USUAL_SCALE)))
        return FAIL_NULL(CT_ERR_ARGUMENT,
                         "attention: the scale is %g, but must be at least 0, or CT_USUAL_SCALE", args.scale);
    args.scale = args.scale == CT_USUAL_SCALE ? 1 / sqrt((double)max64(ct_size(q, -1), 1)) : args.scale;

    bool needs_ops =
        options.dropout != 0 || (args.masked && ct_is_tracked(options.mask) && !this_thread.no_grad);
    for (int i = QUERIES; i <= VALUES; i++) {
        ct_dims shape = with_last_two(scores, ct_size(operands[i], -2), ct_size(operands[i], -1));
        operands[i] = ct_expand(with_contiguous_rows(ct_cast(operands[i], dtype)), shape);
        needs_ops |= count_terms(shape, ~0U) == 0;
    }
    operands[ATTENTION_MASK] = args.masked ? ct_expand(options.mask, scores) : CT_NONE;
    Tensor *in[MOST_FUSED_INPUTS];
    Call call;
    if (!call_begin_many(&call, &op, operands, VALUES + 1 + args.masked, in))
        return NULL;
    if (needs_ops)
        return ct_escape(attention_with_dropout(operands, &args, options.dropout));
    CALL_ARGS(&call, args);
    Layout layout = rows_like(in[QUERIES], ct_size(v, -1));
    return ct_escape(call_finish(&call, dtype, &layout));
}
