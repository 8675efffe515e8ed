#include "autograd/ops/ops.h"

enum { LOGITS, TARGETS, SCALES };

static int last_dim(const Call *call) {
    return call->in[LOGITS]->rank - 1;
}

static void logit_gradient_backward(Pullback *p) {
    ct_tensor probabilities = ct_softmax(saved_input(p, LOGITS), -1);
    if (wants(p, LOGITS))
        send_gradient(p, LOGITS,
                      softmax_pullback(probabilities, ct_mul(p->grad, saved_input(p, SCALES)), -1));
    if (wants(p, SCALES))
        send_gradient(p, SCALES,
                      ct_sub(ct_sum_dims(ct_mul(p->grad, probabilities), CT_DIMS(-1), true),
                             ct_gather(p->grad, -1, saved_input(p, TARGETS))));
}

static void line_losses_backward(Pullback *p) {
    static const Op op = {
        "cross_entropy",
        KERNEL_LINES,
        logit_gradient_backward,
        {SAVES_INPUT(LOGITS) | SAVES_INPUT(SCALES), 0, SAVES_INPUT(LOGITS) | SAVES_INPUT(TARGETS)}};
    Call call;
    bool ok =
        call_begin(&call, &op, (ct_tensor[]){saved_input(p, LOGITS), saved_input(p, TARGETS), p->grad}, 3);
    send_gradient(p, LOGITS,
                  ok ? finish_lines(&call, LINE_CROSS_ENTROPY_GRAD, last_dim(&call), input_dtype(p, LOGITS),
                                    SAME_LENGTH)
                     : NULL);
}

ct_tensor ct_cross_entropy(ct_tensor logits, ct_tensor targets) {
    static const Op op = {
        "cross_entropy", KERNEL_LINES, line_losses_backward, {SAVES_INPUT(LOGITS) | SAVES_INPUT(TARGETS)}};
    Call call;
    CT_SCOPED;
    if (!call_begin(&call, &op, (ct_tensor[]){logits, targets}, 2))
        return NULL;
    const Tensor *z = call.in[LOGITS], *y = call.in[TARGETS];
    if (!is_float(z->dtype))
        return FAIL_NULL(CT_ERR_DTYPE, "cross_entropy: the logits must be floats, not %s",
                         ct_dtype_name(z->dtype));
    if (z->rank != y->rank + 1 || !same_sizes(z->axes, y->axes, y->rank) || (y->numel && !z->numel))
        return FAIL_NULL(
            CT_ERR_SHAPE,
            "cross_entropy: the logits are %s and the targets %s, but they must be [..., classes] and [...]",
            SHAPE_TEXT(z), SHAPE_TEXT(y));
    if (!call_begin(&call, &op, (ct_tensor[]){logits, ct_unsqueeze(as_index(op.name, targets), -1)}, 2))
        return NULL;
    ct_tensor losses = finish_lines(&call, LINE_CROSS_ENTROPY, last_dim(&call), compute_dtype(z->dtype), 1);
    return ct_escape(ct_cast(ct_mean(losses), z->dtype));
}
