/* Losses that compare two tensors element by element. */
#include "autograd/ops/fused.h"

#include <math.h>

ct_tensor reduce_losses(const char *op, ct_tensor losses, ct_reduction reduction) {
    if (losses && (reduction < CT_REDUCE_MEAN || reduction > CT_REDUCE_NONE))
        return FAIL_NULL(CT_ERR_ARGUMENT, "%s: %d is not a reduction", op, (int)reduction);
    return reduction == CT_REDUCE_MEAN  ? ct_mean(losses)
           : reduction == CT_REDUCE_SUM ? ct_sum(losses)
                                        : losses;
}

/* Brings x to the compute dtype, so that a half type is rounded once, unless one op makes the loss. Returns
 * the loss's dtype, or CT_NO_DTYPE. */
static ct_dtype prepare(const char *op, ct_tensor *x, ct_tensor target, bool is_one_op) {
    Call call;
    if (!call_begin(&call, &(Op){.name = op, .takes_weak = true}, (ct_tensor[]){*x, target}, 2) ||
        (!call.in[1]->weak && !check_optional(op, "target", target, shape_of(call.in[0]))))
        return CT_NO_DTYPE;
    ct_dtype common = common_dtype(op, call.in, 2);
    const ct_dtype dtype = common ? loss_dtype(float_dtype(common)) : CT_NO_DTYPE;
    *x = dtype ? ct_cast(*x, is_one_op && ct_dtype_of(*x) == dtype ? dtype : compute_dtype(dtype)) : NULL;
    return *x ? dtype : CT_NO_DTYPE;
}

static ct_tensor compare(const char *op, Row row, ct_tensor x, ct_tensor target, double constant,
                         ct_reduction reduction) {
    CT_SCOPED;
    ct_dtype dtype = prepare(op, &x, target, reduction == CT_REDUCE_NONE);
    if (!dtype)
        return NULL;
    return ct_escape(ct_cast(
        reduce_losses(op, pointwise(row, (ct_tensor[]){x, target, ct_float(constant)}), reduction), dtype));
}

ct_tensor ct_mse_loss(ct_tensor x, ct_tensor target, ct_reduction reduction) {
    return compare("mse_loss", ROW_squared_error, x, target, 0, reduction);
}

ct_tensor ct_l1_loss(ct_tensor x, ct_tensor target, ct_reduction reduction) {
    return compare("l1_loss", ROW_absolute_error, x, target, 0, reduction);
}

ct_tensor ct_huber_loss(ct_tensor x, ct_tensor target, double delta, ct_reduction reduction) {
    if (!(delta > 0 && isfinite(delta)))
        return FAIL_NULL(CT_ERR_ARGUMENT, "huber_loss: delta is %g, but must be positive", delta);
    return compare("huber_loss", ROW_huber, x, target, delta, reduction);
}

ct_binary_cross_entropy_options ct_binary_cross_entropy_defaults(void) {
    return (ct_binary_cross_entropy_options){CT_REDUCE_MEAN, CT_NONE, CT_NONE};
}

static bool check_weights(const char *op, const char *role, ct_tensor weights, ct_dims shape) {
    const Tensor *t = weights == CT_NONE ? NULL : resolve(op, weights);
    if (t && !broadcasts_to(shape_of(t), shape))
        return FAIL_FALSE(CT_ERR_SHAPE, "%s: the %s, %s, does not broadcast to %s", op, role, SHAPE_TEXT(t),
                          DIMS_TEXT(shape));
    return t || weights == CT_NONE;
}

ct_tensor ct_binary_cross_entropy_with_logits(ct_tensor logits, ct_tensor target,
                                              ct_binary_cross_entropy_options options) {
    const char *op = "binary_cross_entropy";
    CT_SCOPED;
    ct_dtype dtype = prepare(op, &logits, target, false);
    if (!dtype || !check_weights(op, "weight", options.weight, ct_shape(logits)) ||
        !check_weights(op, "pos_weight", options.pos_weight, ct_shape(logits)))
        return NULL;
    ct_tensor losses = pointwise(ROW_binary_cross_entropy, (ct_tensor[]){logits, target});
    if (options.pos_weight != CT_NONE) {
        ct_tensor extra = ct_mul(target, ct_sub(ct_cast(options.pos_weight, ct_dtype_of(logits)), ct_int(1)));
        losses = multiply_add(extra, pointwise(ROW_binary_cross_entropy, (ct_tensor[]){logits, ct_int(1)}),
                              losses);
    }
    losses = options.weight == CT_NONE ? losses : ct_mul(losses, options.weight);
    return ct_escape(ct_cast(reduce_losses(op, losses, options.reduction), dtype));
}
