/* Matrix products. One op, `contract`, serves them all and is its own gradient. */
#include "autograd/ops/ops.h"

#include <inttypes.h>

enum { A, B, BIAS };

static void contract_backward(Pullback *p);

static const Op matmul_op = {"matmul", KERNEL_MATMUL, contract_backward, {SAVES_INPUT(B), SAVES_INPUT(A)}};
static const Op linear_op = {"linear", KERNEL_MATMUL, contract_backward, {SAVES_INPUT(B), SAVES_INPUT(A)}};

/* See KERNEL_MATMUL. Batch dims that `result` lacks are summed inside the product. */
static ct_tensor contract(Call *call, const MatmulArgs *args, ct_dtype dtype, const Layout *result) {
    CALL_ARGS(call, *args);
    if (call->in[A]->numel && call->in[B]->numel)
        return call_finish(call, dtype, result);
    const char *op = call->op->name;
    return call_record(call, call->count > BIAS
                                 ? filled_with(op, call->backend, dtype, result, call->in[BIAS])
                                 : filled_with_int(op, call->backend, dtype, result, 0));
}

/* A gradient is laid out as its input is, if the kernel can write that. */
static Layout gradient_layout(const Pullback *p, int input) {
    Layout layout = input_layout(p, input);
    Axis rows = layout.axes[layout.rank - 2], columns = layout.axes[layout.rank - 1];
    bool writable = (rows.size > 1 && rows.stride == 1) || (columns.size > 1 && columns.stride == 1);
    return writable ? layout : row_major(layout_shape(&layout));
}

/* For c = a x b, a's gradient is g x b' and b's is a' x g. That of an input given transposed is the
 * transpose. */
static void send_product(Pullback *p, int input) {
    const int *transposed = ((const MatmulArgs *)p->args)->transposed, other = A + B - input;
    int grad_place = input ^ transposed[input];
    ct_tensor operands[2];
    MatmulArgs args;
    operands[grad_place] = p->grad, args.transposed[grad_place] = transposed[input];
    operands[!grad_place] = saved_input(p, other),
    args.transposed[!grad_place] = transposed[other] == transposed[input];
    Layout layout = gradient_layout(p, input);
    Call call;
    send_gradient(p, input,
                  call_begin(&call, &matmul_op, operands, 2)
                      ? contract(&call, &args, input_dtype(p, input), &layout)
                      : NULL);
}

static void contract_backward(Pullback *p) {
    if (wants(p, BIAS))
        send_gradient(p, BIAS, p->grad);
    for (int input = B; input >= A; input--)
        if (wants(p, input))
            send_product(p, input);
}

static ct_dtype product_dtype(const char *op, ct_dtype a, ct_dtype b) {
    if (is_integer(a) && is_integer(b) && dtype_size(a) == dtype_size(b) && dtype_size(a) <= 2) {
        bool is_signed = is_signed_integer(a) || is_signed_integer(b);
        return dtype_size(a) == 1 ? (is_signed ? CT_I16 : CT_U16) : (is_signed ? CT_I32 : CT_U32);
    }
    if (a != CT_BOOL || b != CT_BOOL)
        return promote(op, a, b);
    ct_set_error(CT_ERR_DTYPE,
                 "%s: not defined on bool; ct_matmul_as with an integer result counts the matches", op);
    return CT_NO_DTYPE;
}

static ct_dims batch_shape(const Tensor *t) {
    ct_dims shape = shape_of(t);
    shape.count = t->rank > 2 ? t->rank - 2 : 0;
    return shape;
}

/* A vector counts as a matrix of one row, on the left, or of one column. */
static bool product_shape(const Tensor *a, const Tensor *b, ct_dims *shape) {
    if (a->rank == 0 || b->rank == 0)
        return FAIL_FALSE(CT_ERR_SHAPE,
                          "matmul: %s x %s: an operand needs at least one dim; ct_mul takes scalars",
                          SHAPE_TEXT(a), SHAPE_TEXT(b));
    int64_t a_inner = a->axes[a->rank - 1].size, b_inner = b->axes[b->rank > 1 ? b->rank - 2 : 0].size;
    if (a_inner != b_inner)
        return FAIL_FALSE(CT_ERR_SHAPE, "matmul: %s x %s: inner sizes %" PRId64 " and %" PRId64 " differ",
                          SHAPE_TEXT(a), SHAPE_TEXT(b), a_inner, b_inner);
    *shape = batch_shape(a);
    if (!broadcast_into(shape, batch_shape(b)))
        return FAIL_FALSE(CT_ERR_SHAPE, "matmul: %s x %s: batch dims %s and %s do not broadcast",
                          SHAPE_TEXT(a), SHAPE_TEXT(b), DIMS_TEXT(batch_shape(a)), DIMS_TEXT(batch_shape(b)));
    shape->at[shape->count++] = a->rank > 1 ? a->axes[a->rank - 2].size : 1;
    shape->at[shape->count++] = b->rank > 1 ? b->axes[b->rank - 1].size : 1;
    return true;
}

/* Where a's rows lie further apart than its batches, so do the result's. The kernels need a single column to
 * be contiguous. */
static Layout product_layout(const Tensor *a, ct_dims shape) {
    Layout layout = row_major(shape);
    const Axis *axes = a->axes;
    if (a->rank == 3 && shape.count == 3 && shape.at[2] > 1 && axes[0].size > 1 && axes[0].stride > 0 &&
        axes[1].stride > axes[0].stride && axes[2].stride == 1)
        layout.axes[0].stride = layout.axes[1].stride, layout.axes[1].stride *= shape.at[0];
    return layout;
}

static ct_tensor multiply(ct_tensor a, ct_tensor b, ct_dtype dtype) {
    const Tensor *left = resolve("matmul", a), *right = resolve("matmul", b);
    ct_dims shape;
    Call call;
    CT_SCOPED;
    if (!product_shape(left, right, &shape) ||
        !call_begin(&call, &matmul_op,
                    (ct_tensor[]){left->rank == 1 ? ct_unsqueeze(a, 0) : a,
                                  right->rank == 1 ? ct_unsqueeze(b, 1) : b},
                    2))
        return NULL;
    Layout layout = product_layout(left, shape);
    ct_tensor product = contract(&call, &(MatmulArgs){0}, dtype, &layout);
    if (left->rank == 1)
        product = ct_squeeze(product, -2);
    return ct_escape(right->rank == 1 ? ct_squeeze(product, -1) : product);
}

ct_tensor ct_matmul(ct_tensor a, ct_tensor b) {
    const Tensor *left = resolve("matmul", a), *right = left ? resolve("matmul", b) : NULL;
    ct_dtype dtype = right ? product_dtype("matmul", left->dtype, right->dtype) : CT_NO_DTYPE;
    if (autocast_dtype(dtype) == dtype)
        return dtype ? multiply(a, b, dtype) : NULL;
    CT_SCOPED;
    return ct_escape(ct_matmul(ct_cast(a, autocast_dtype(dtype)), ct_cast(b, autocast_dtype(dtype))));
}

ct_tensor ct_matmul_as(ct_tensor a, ct_tensor b, ct_dtype result) {
    const Tensor *left = resolve("matmul_as", a), *right = left ? resolve("matmul_as", b) : NULL;
    if (!right || !check_dtype("matmul_as", result))
        return NULL;
    if (result == CT_BOOL || (!is_float(result) && (is_float(left->dtype) || is_float(right->dtype))))
        return FAIL_NULL(CT_ERR_DTYPE, "matmul_as: %s x %s cannot give %s", ct_dtype_name(left->dtype),
                         ct_dtype_name(right->dtype), ct_dtype_name(result));
    return multiply(a, b, result);
}

ct_tensor ct_linear(ct_tensor x, ct_tensor weight, ct_tensor bias) {
    Call call;
    if (!call_begin(&call, &linear_op, (ct_tensor[]){x, weight, bias}, bias == CT_NONE ? 2 : 3))
        return NULL;
    const Tensor *input = call.in[A], *w = call.in[B], *offsets = bias == CT_NONE ? NULL : call.in[BIAS];
    if (input->rank == 0 || w->rank != 2 || input->axes[input->rank - 1].size != w->axes[1].size)
        return FAIL_NULL(CT_ERR_SHAPE,
                         "linear: x is %s and the weight is %s, but they must be [..., in] and [out, in]",
                         SHAPE_TEXT(input), SHAPE_TEXT(w));
    if (offsets && (offsets->rank != 1 || offsets->axes[0].size != w->axes[0].size))
        return FAIL_NULL(CT_ERR_SHAPE, "linear: the weight is %s, so the bias must be [%" PRId64 "], not %s",
                         SHAPE_TEXT(w), w->axes[0].size, SHAPE_TEXT(offsets));
    ct_dtype dtype = product_dtype("linear", input->dtype, w->dtype);
    if (!dtype || (offsets && !(dtype = promote("linear", dtype, offsets->dtype))))
        return NULL;
    if (autocast_dtype(dtype) != dtype) {
        CT_SCOPED;
        dtype = autocast_dtype(dtype);
        return ct_escape(
            ct_linear(ct_cast(x, dtype), ct_cast(weight, dtype), offsets ? ct_cast(bias, dtype) : CT_NONE));
    }
    if (input->rank == 1) {
        CT_SCOPED;
        return ct_escape(ct_squeeze(ct_linear(ct_unsqueeze(x, 0), weight, bias), 0));
    }
    ct_dims shape = shape_of(input);
    shape.at[shape.count - 1] = w->axes[0].size;
    Layout layout = row_major(shape);
    return contract(&call, &(MatmulArgs){{false, true}}, dtype, &layout);
}
