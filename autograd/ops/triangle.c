/* A matrix with zeros on one side of a diagonal. */
#include "autograd/ops/ops.h"

enum { LEAST_RUN = 32 }; /* that repays a copy of its own */

static ct_tensor triangle(ct_tensor x, TriangleArgs kept);

static void triangle_backward(Pullback *p) {
    send_gradient(p, 0, triangle(p->grad, *(const TriangleArgs *)p->args));
}

/* It is constant along each diagonal, so its rows are overlapping windows of one vector. */
static ct_tensor mask_for(ct_tensor x, TriangleArgs kept) {
    const int64_t rows = ct_size(x, -2), columns = ct_size(x, -1);
    ct_tensor offsets = ct_sub(positions_beside(x, rows + columns - 1, CT_I64), ct_int(rows - 1));
    ct_tensor ones = ct_cast((kept.is_lower ? ct_le : ct_ge)(offsets, ct_int(kept.diagonal)), ct_dtype_of(x));
    return reversed(ct_unfold(ones, 0, columns, 1), 0);
}

static ct_tensor triangle(ct_tensor x, TriangleArgs kept) {
    static const Op ops[] = {{"triu", KERNEL_TRIANGLE, triangle_backward},
                             {"tril", KERNEL_TRIANGLE, triangle_backward}};
    const char *op = ops[kept.is_lower].name;
    CT_SCOPED;
    Call call;
    if (!call_begin(&call, &ops[kept.is_lower], &x, 1))
        return NULL;
    const Tensor *t = call.in[0];
    if (t->rank < 2)
        return FAIL_NULL(CT_ERR_SHAPE, "%s: needs a matrix, not %s", op, SHAPE_TEXT(t));
    if (t->numel == 0)
        return ct_escape(ct_clone(x));
    const Layout layout = dense_like(t);
    const Axis *axes = layout.axes + layout.rank - 2, run = axes[axes[1].stride == 1];
    if (call.backend->remote || run.stride != 1 || run.size < LEAST_RUN)
        return ct_escape(pointwise(ROW_gate, (ct_tensor[]){x, mask_for(x, kept)}));
    CALL_ARGS(&call, kept);
    return ct_escape(call_finish(&call, t->dtype, &layout));
}

ct_tensor ct_tril(ct_tensor x, int64_t diagonal) {
    return triangle(x, (TriangleArgs){diagonal, true});
}

ct_tensor ct_triu(ct_tensor x, int64_t diagonal) {
    return triangle(x, (TriangleArgs){diagonal, false});
}
