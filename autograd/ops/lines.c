/* Ops that work on each line along one dim: softmax, scans and the positions of extremes. */
#include "autograd/ops/ops.h"
#include "tensor/thread.h"

static bool begin_lines(Call *call, const Op *op, ct_tensor x, int *dim) {
    return call_begin(call, op, &x, 1) && check_dim(op->name, dim, call->in[0]->rank);
}

ct_tensor finish_lines(Call *call, LineKind kind, int dim, ct_dtype dtype, int64_t length) {
    Layout layout = layout_of(call->in[0]);
    if (length != SAME_LENGTH && layout.rank > 0)
        layout.axes[dim].size = length;
    layout_pack(&layout);
    LineArgs args = {kind, dim};
    CALL_ARGS(call, args);
    return call_finish(call, dtype, &layout);
}

static int line_dim(const Pullback *p) {
    return ((const LineArgs *)p->args)->dim;
}

/* A gradient in one kernel, for when it is not to be differentiated again. */
static ct_tensor fused(const char *name, LineKind kind, const ct_tensor *inputs, int count, int dim) {
    const Op op = {name, KERNEL_LINES};
    Call call;
    if (!call_begin(&call, &op, inputs, count) || !check_dim(name, &dim, call.in[0]->rank))
        return NULL;
    return finish_lines(&call, kind, dim, call.in[0]->dtype, SAME_LENGTH);
}

ct_tensor softmax_pullback(ct_tensor y, ct_tensor grad, int dim) {
    if (this_thread.no_grad)
        return fused("softmax", LINE_SOFTMAX_GRAD, (ct_tensor[]){y, grad}, 2, dim);
    return ct_mul(y, ct_sub(grad, ct_sum_dims(ct_mul(grad, y), CT_DIMS(dim), true)));
}

static void softmax_backward(Pullback *p) {
    send_gradient(p, 0, softmax_pullback(saved_result(p), p->grad, line_dim(p)));
}

static void log_softmax_backward(Pullback *p) {
    if (!p->recording) {
        send_gradient(p, 0,
                      fused("log_softmax", LINE_LOG_SOFTMAX_GRAD, (ct_tensor[]){saved_result(p), p->grad}, 2,
                            line_dim(p)));
        return;
    }
    ct_tensor total = ct_sum_dims(p->grad, CT_DIMS(line_dim(p)), true);
    send_gradient(p, 0, ct_sub(p->grad, ct_mul(ct_exp(saved_result(p)), total)));
}

static void cumsum_backward(Pullback *p) {
    int dim = line_dim(p);
    send_gradient(p, 0, reversed(ct_cumsum(reversed(p->grad, dim), dim), dim));
}

/* Moves each element one place on along dim, and puts `first` in the gap. */
static ct_tensor shifted(ct_tensor x, int dim, int64_t first) {
    if (ct_shape(x).count == 0)
        return ct_full_like(x, ct_int(first));
    ct_tensor parts[] = {ct_full_like(ct_slice(x, dim, 0, 1, 1), ct_int(first)), ct_slice(x, dim, 0, -1, 1)};
    return ct_cat(parts, 2, dim);
}

static ct_tensor products_before(ct_tensor x) {
    return shifted(ct_cumprod(x, -1), -1, 1);
}

ct_tensor products_of_others(ct_tensor x) {
    if (this_thread.no_grad)
        return fused("prod", LINE_OTHERS_PRODUCT, &x, 1, -1);
    return ct_mul(products_before(x), reversed(products_before(reversed(x, -1)), -1));
}

static void recurrence_backward(Pullback *p);

/* result[i] = factors[i + 1] * result[i + 1] + terms[i]: how a gradient flows back through running products.
 * It never divides, so it is right at zeros, and to any order. */
static ct_tensor recurrence_from_end(ct_tensor factors, ct_tensor terms, int dim) {
    static const Op op = {
        "cumprod", KERNEL_LINES, recurrence_backward, {SAVES_INPUT(0) | SAVES_RESULT, SAVES_INPUT(0)}};
    Call call;
    if (!call_begin(&call, &op, (ct_tensor[]){shifted(reversed(factors, dim), dim, 0), reversed(terms, dim)},
                    2))
        return NULL;
    return reversed(finish_lines(&call, LINE_RECURRENCE, dim, call.in[1]->dtype, SAME_LENGTH), dim);
}

static void recurrence_backward(Pullback *p) {
    ct_tensor by_terms = recurrence_from_end(saved_input(p, 0), p->grad, line_dim(p));
    if (wants(p, 0))
        send_gradient(p, 0, ct_mul(by_terms, shifted(saved_result(p), line_dim(p), 0)));
    if (wants(p, 1))
        send_gradient(p, 1, by_terms);
}

static void cumprod_backward(Pullback *p) {
    int dim = line_dim(p);
    send_gradient(
        p, 0, ct_mul(recurrence_from_end(saved_input(p, 0), p->grad, dim), shifted(saved_result(p), dim, 1)));
}

static ct_tensor map_lines(const Op *op, LineKind kind, ct_dtype (*result_dtype)(ct_dtype), ct_tensor x,
                           int dim) {
    Call call;
    return begin_lines(&call, op, x, &dim)
               ? finish_lines(&call, kind, dim, result_dtype(call.in[0]->dtype), SAME_LENGTH)
               : NULL;
}

ct_tensor ct_softmax(ct_tensor x, int dim) {
    static const Op op = {"softmax", KERNEL_LINES, softmax_backward, {SAVES_RESULT}};
    return map_lines(&op, LINE_SOFTMAX, float_dtype, x, dim);
}

ct_tensor ct_log_softmax(ct_tensor x, int dim) {
    static const Op op = {"log_softmax", KERNEL_LINES, log_softmax_backward, {SAVES_RESULT}};
    return map_lines(&op, LINE_LOG_SOFTMAX, float_dtype, x, dim);
}

ct_tensor ct_cumsum(ct_tensor x, int dim) {
    static const Op op = {"cumsum", KERNEL_LINES, cumsum_backward};
    return map_lines(&op, LINE_CUMSUM, total_dtype, x, dim);
}

ct_tensor ct_cumprod(ct_tensor x, int dim) {
    static const Op op = {"cumprod", KERNEL_LINES, cumprod_backward, {SAVES_INPUT(0) | SAVES_RESULT}};
    return map_lines(&op, LINE_CUMPROD, total_dtype, x, dim);
}

static ct_tensor running_extreme(const char *name, LineKind kind, ct_tensor x, int dim) {
    Call call;
    CT_SCOPED;
    const Op op = {name, KERNEL_LINES};
    return begin_lines(&call, &op, x, &dim)
               ? ct_escape(gather_own(x, dim, finish_lines(&call, kind, dim, CT_I64, SAME_LENGTH)))
               : NULL;
}

ct_tensor ct_cummax(ct_tensor x, int dim) {
    return running_extreme("cummax", LINE_ARG_CUMMAX, x, dim);
}

ct_tensor ct_cummin(ct_tensor x, int dim) {
    return running_extreme("cummin", LINE_ARG_CUMMIN, x, dim);
}

static ct_tensor extreme_position(const char *name, LineKind kind, ct_tensor x, int dim, bool keepdim) {
    Call call;
    CT_SCOPED;
    const Op op = {name, KERNEL_LINES};
    if (!begin_lines(&call, &op, x, &dim))
        return NULL;
    if (axis_of(call.in[0], dim).size == 0)
        return FAIL_NULL(CT_ERR_SHAPE, "%s: dim %d of %s is empty, and has no extreme", name, dim,
                         SHAPE_TEXT(call.in[0]));
    ct_tensor positions = finish_lines(&call, kind, dim, CT_I64, 1);
    return ct_escape(keepdim ? positions : ct_squeeze(positions, dim));
}

ct_tensor ct_argmax(ct_tensor x, int dim, bool keepdim) {
    return extreme_position("argmax", LINE_ARGMAX, x, dim, keepdim);
}

ct_tensor ct_argmin(ct_tensor x, int dim, bool keepdim) {
    return extreme_position("argmin", LINE_ARGMIN, x, dim, keepdim);
}
