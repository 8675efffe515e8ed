/* Reductions over any set of dims. */
#include "autograd/ops/ops.h"

#include <math.h>

/* The dims that a public function reduces, and what becomes of them. */
typedef struct {
    const ct_dims *list; /* NULL for all */
    bool keep;
} Over;

static bool begin_reduction(Call *call, const Op *op, ct_tensor x, Over over, unsigned *dims) {
    if (!call_begin(call, op, &x, 1))
        return false;
    *dims = ~0U;
    if (over.list && !check_dims(op->name, *over.list, call->in[0]->rank, dims))
        return false;
    *dims &= (1U << call->in[0]->rank) - 1;
    return true;
}

static ct_dims reduced_shape(ct_dims shape, unsigned dims, bool keep) {
    ct_dims reduced = {0};
    for (int d = 0; d < shape.count; d++)
        if (keep || !(dims >> d & 1))
            reduced.at[reduced.count++] = dims >> d & 1 ? 1 : shape.at[d];
    return reduced;
}

static ct_tensor finish_reduction(Call *call, ReduceArgs args, bool keep, ct_dtype dtype) {
    const char *op = call->op->name;
    ct_dims shape = shape_of(call->in[0]);
    Layout layout = row_major(reduced_shape(shape, args.dims, keep));
    CALL_ARGS(call, args);
    if (count_terms(shape, args.dims) > 0)
        return call_finish(call, dtype, &layout);
    if (call->op->backward && (args.fold == FOLD_MAX || args.fold == FOLD_MIN))
        return FAIL_NULL(CT_ERR_SHAPE, "%s: %s has an empty dim, which has no extreme", op, DIMS_TEXT(shape));
    ct_tensor identity = ct_float(args.mean ? (double)NAN : args.fold == FOLD_PROD || args.fold == FOLD_MIN);
    Tensor *result = filled_with(op, call->backend, dtype, &layout, resolve(op, identity));
    ct_release(identity);
    return call_record(call, result);
}

/* A result or its gradient, with the reduced dims back in place at size 1. */
static ct_tensor with_kept_dims(const Pullback *p, ct_tensor reduced) {
    return ct_reshape(reduced, reduced_shape(input_shape(p, 0), ((const ReduceArgs *)p->args)->dims, true));
}

/* Moves the dims to the end and merges them into one. Sets *order to the permutation that does it. */
static ct_tensor merged_last(ct_tensor x, unsigned dims, ct_dims *order) {
    ct_dims shape = ct_shape(x), merged = reduced_shape(shape, dims, false), moved = dims_in(dims);
    if (shape.count < 0)
        return NULL;
    *order = dims_in(~dims & ((1U << shape.count) - 1));
    for (int i = 0; i < moved.count; i++)
        order->at[order->count++] = moved.at[i];
    merged.at[merged.count++] = count_terms(shape, dims);
    return ct_reshape(ct_permute(x, *order), merged);
}

static void sum_backward(Pullback *p) {
    const ReduceArgs *args = p->args;
    ct_dims shape = input_shape(p, 0);
    ct_tensor grad = args->mean ? ct_div(p->grad, ct_int(count_terms(shape, args->dims))) : p->grad;
    send_gradient(p, 0, ct_expand(ct_shape(grad).count == 0 ? grad : with_kept_dims(p, grad), shape));
}

/* Each element's gradient is the product of the others, which is right at zeros too. */
static void prod_backward(Pullback *p) {
    unsigned dims = ((const ReduceArgs *)p->args)->dims;
    if (!dims) {
        send_gradient(p, 0, p->grad);
        return;
    }
    ct_dims order = {0}, shape = input_shape(p, 0), moved_shape = shape, inverse = shape;
    ct_tensor lines = merged_last(saved_input(p, 0), dims, &order);
    ct_tensor others = products_of_others(lines);
    for (int d = 0; d < order.count; d++)
        moved_shape.at[d] = shape.at[order.at[d]], inverse.at[order.at[d]] = d;
    send_gradient(p, 0,
                  ct_mul(with_kept_dims(p, p->grad), ct_permute(ct_reshape(others, moved_shape), inverse)));
}

static void sum_of_squares_backward(Pullback *p) {
    send_gradient(p, 0, ct_mul(saved_input(p, 0), with_kept_dims(p, ct_mul(p->grad, ct_int(2)))));
}

static void extreme_backward(Pullback *p) {
    ct_set_grad_enabled(false);
    ct_tensor wins =
        pointwise(ROW_wins, (ct_tensor[]){saved_input(p, 0), with_kept_dims(p, saved_result(p))});
    /* Their count may be beyond f16. */
    ct_tensor winners = ct_sum_dims(input_dtype(p, 0) == CT_F16 ? ct_cast(wins, CT_F32) : wins,
                                    dims_in(((const ReduceArgs *)p->args)->dims), true);
    ct_set_grad_enabled(p->recording);
    send_gradient(p, 0,
                  pointwise(ROW_gate, (ct_tensor[]){ct_div(with_kept_dims(p, p->grad), winners), wins}));
}

static ct_dtype own_dtype(ct_dtype dtype) {
    return dtype;
}

typedef struct {
    Op op;
    ReduceArgs args;
    ct_dtype (*result_dtype)(ct_dtype);
} Reduction;

#define SAVES_BOTH \
    { SAVES_INPUT(0) | SAVES_RESULT }
static const Reduction sum = {{"sum", KERNEL_REDUCE, sum_backward}, {FOLD_SUM}, total_dtype};
static const Reduction mean = {{"mean", KERNEL_REDUCE, sum_backward}, {FOLD_SUM, .mean = true}, mean_dtype};
static const Reduction prod = {
    {"prod", KERNEL_REDUCE, prod_backward, {SAVES_INPUT(0)}}, {FOLD_PROD}, total_dtype};
static const Reduction max = {{"max", KERNEL_REDUCE, extreme_backward, SAVES_BOTH}, {FOLD_MAX}, own_dtype};
static const Reduction min = {{"min", KERNEL_REDUCE, extreme_backward, SAVES_BOTH}, {FOLD_MIN}, own_dtype};
static const Reduction any = {{"any", KERNEL_REDUCE}, {FOLD_MAX}, own_dtype};
static const Reduction all = {{"all", KERNEL_REDUCE}, {FOLD_MIN}, own_dtype};

static ct_tensor reduce(const Reduction *reduction, ct_tensor x, Over over) {
    Call call;
    ReduceArgs args = reduction->args;
    if (!begin_reduction(&call, &reduction->op, x, over, &args.dims))
        return NULL;
    return finish_reduction(&call, args, over.keep, reduction->result_dtype(call.in[0]->dtype));
}

static ct_tensor reduce_truths(const Reduction *reduction, ct_tensor x, Over over) {
    CT_SCOPED;
    return resolve(reduction->op.name, x) ? ct_escape(reduce(reduction, ct_cast(x, CT_BOOL), over)) : NULL;
}

static void logsumexp_backward(Pullback *p) {
    send_gradient(p, 0,
                  pointwise(ROW_shifted_exp, (ct_tensor[]){saved_input(p, 0), saved_result(p), p->grad}));
}

static const Op logsumexp = {"logsumexp", KERNEL_LINES, logsumexp_backward, SAVES_BOTH};

static ct_tensor reduce_lines(const Op *op, ct_tensor x, Over over) {
    Call call;
    unsigned dims;
    CT_SCOPED;
    if (!begin_reduction(&call, op, x, over, &dims))
        return NULL;
    ct_dims shape = shape_of(call.in[0]), order;
    ct_dtype dtype = float_dtype(call.in[0]->dtype);
    if (count_terms(shape, dims) == 0)
        return ct_escape(ct_log(reduce(&sum, ct_cast(x, dtype), over)));
    ct_tensor lines = dims ? merged_last(x, dims, &order) : ct_reshape(x, CT_DIMS(call.in[0]->numel, 1));
    if (!call_begin(&call, op, &lines, 1))
        return NULL;
    ct_tensor totals = finish_lines(&call, LINE_LOGSUMEXP, call.in[0]->rank - 1, dtype, 1);
    return ct_escape(ct_reshape(totals, reduced_shape(shape, dims, over.keep)));
}

#define BOTH_FORMS(name, function)                                        \
    ct_tensor ct_##name(ct_tensor x) {                                    \
        return function(&(name), x, (Over){NULL, false});                 \
    }                                                                     \
    ct_tensor ct_##name##_dims(ct_tensor x, ct_dims dims, bool keepdim) { \
        return function(&(name), x, (Over){&dims, keepdim});              \
    }
BOTH_FORMS(sum, reduce)
BOTH_FORMS(mean, reduce)
BOTH_FORMS(prod, reduce)
BOTH_FORMS(max, reduce)
BOTH_FORMS(min, reduce)
BOTH_FORMS(any, reduce_truths)
BOTH_FORMS(all, reduce_truths)
BOTH_FORMS(logsumexp, reduce_lines)

ct_tensor sum_of_squares(ct_tensor x, ct_dims dims, bool keepdim) {
    static const Reduction squares = {{"sum", KERNEL_REDUCE, sum_of_squares_backward, {SAVES_INPUT(0)}},
                                      {FOLD_SUM, .squares = true},
                                      compute_dtype};
    return reduce(&squares, x, (Over){&dims, keepdim});
}

ct_tensor wide_mean(ct_tensor x, ct_dims dims) {
    static const Reduction wide = {
        {"mean", KERNEL_REDUCE, sum_backward}, {FOLD_SUM, .mean = true}, compute_dtype};
    return reduce(&wide, x, (Over){&dims, false});
}

ct_tensor sum_to_shape(ct_tensor x, ct_dims shape) {
    ct_dims own = ct_shape(x), dims = {0};
    for (int d = 0; d < own.count; d++) {
        int aligned = d - (own.count - shape.count);
        if (aligned < 0 || (shape.at[aligned] == 1 && own.at[d] != 1))
            dims.at[dims.count++] = d;
    }
    if (dims.count > 0 && dims.count == own.count - shape.count)
        x = ct_sum_dims(x, dims, false);
    else if (dims.count > 0)
        x = ct_sum_dims(x, dims, true);
    while (ct_shape(x).count > shape.count)
        x = ct_squeeze(x, 0);
    return same_shape(ct_shape(x), shape) ? x : ct_expand(x, shape);
}
