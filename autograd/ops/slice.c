/* Views of some of a tensor's elements. */
#include "autograd/ops/part.h"

#include <inttypes.h>

#define TAKING(op_name) \
    { .name = (op_name), .backward = part_backward, .is_view = true }

static bool begin_along(Call *call, const Op *op, ct_tensor x, int *dim) {
    return call_begin(call, op, &x, 1) && check_real_dim(op->name, dim, call->in[0]->rank);
}

ct_tensor ct_slice(ct_tensor x, int dim, int64_t start, int64_t stop, int64_t step) {
    static const Op op = TAKING("slice");
    Call call;
    Part part;
    if (!call_begin(&call, &op, &x, 1) || !slice_part(op.name, call.in[0], dim, start, stop, step, &part))
        return NULL;
    return finish_part(&call, part);
}

ct_tensor reversed(ct_tensor x, int dim) {
    return ct_shape(x).count == 0 ? x : ct_slice(x, dim, CT_OPEN, CT_OPEN, -1);
}

ct_tensor ct_narrow(ct_tensor x, int dim, int64_t start, int64_t length) {
    static const Op op = TAKING("narrow");
    Call call;
    if (!begin_along(&call, &op, x, &dim))
        return NULL;
    int64_t size = call.in[0]->axes[dim].size, first = start < 0 ? start + size : start;
    if (first < 0 || length < 0 || length > size - first)
        return FAIL_NULL(CT_ERR_INDEX,
                         "narrow: %" PRId64 " elements from %" PRId64 " do not fit in dim %d of %s", length,
                         start, dim, SHAPE_TEXT(call.in[0]));
    return finish_part(&call, (Part){dim, first, 1, length});
}

ct_tensor ct_select(ct_tensor x, int dim, int64_t index) {
    static const Op op = TAKING("select");
    Call call;
    if (!begin_along(&call, &op, x, &dim))
        return NULL;
    int64_t size = call.in[0]->axes[dim].size;
    if (index < -size || index >= size)
        return FAIL_NULL(CT_ERR_INDEX, "select: index %" PRId64 " is out of range for dim %d of %s", index,
                         dim, SHAPE_TEXT(call.in[0]));
    return finish_part(&call, (Part){dim, index < 0 ? index + size : index, 1, 1, DROPS_DIM});
}

ct_tensor ct_diagonal(ct_tensor x, int64_t offset, int dim0, int dim1) {
    static const Op op = TAKING("diagonal");
    Call call;
    if (!begin_along(&call, &op, x, &dim0) || !check_dim(op.name, &dim1, call.in[0]->rank))
        return NULL;
    if (dim0 == dim1)
        return FAIL_NULL(CT_ERR_SHAPE, "diagonal: needs two different dims, not dim %d twice", dim0);
    int64_t rows = call.in[0]->axes[dim0].size, columns = call.in[0]->axes[dim1].size;
    int64_t row = offset < 0 ? -max64(offset, -rows) : 0, column = offset > 0 ? min64(offset, columns) : 0;
    return finish_part(&call,
                       (Part){dim0, row, 1, min64(rows - row, columns - column), IS_DIAGONAL, dim1, column});
}

static int cut_up(Call *call, int dim, int64_t size, int64_t count, ct_tensor *parts) {
    int64_t total = call->in[0]->axes[dim].size;
    for (int64_t i = 0; i < count; i++)
        if (!(parts[i] = finish_part(call, (Part){dim, i * size, 1, min64(size, total - i * size)})))
            return -1;
    return (int)count;
}

int ct_chunk(ct_tensor x, int chunks, int dim, ct_tensor *parts) {
    static const Op op = TAKING("chunk");
    Call call;
    if (!begin_along(&call, &op, x, &dim))
        return -1;
    if (chunks < 1 || !parts) {
        ct_set_error(CT_ERR_ARGUMENT, "chunk: needs at least one chunk, and room for the parts");
        return -1;
    }
    int64_t total = call.in[0]->axes[dim].size, size = ceil_div(total, chunks);
    return cut_up(&call, dim, size, total ? ceil_div(total, size) : chunks, parts);
}

int ct_split(ct_tensor x, int64_t size, int dim, ct_tensor *parts, int room) {
    static const Op op = TAKING("split");
    Call call;
    if (!begin_along(&call, &op, x, &dim))
        return -1;
    int64_t count = size > 0 ? max64(call.in[0]->axes[dim].size - 1, 0) / size + 1 : 0;
    if (size > 0 && parts && count <= room)
        return cut_up(&call, dim, size, count, parts);
    ct_set_error(CT_ERR_ARGUMENT, "split: cannot cut dim %d of %s into at most %d parts of size %" PRId64,
                 dim, SHAPE_TEXT(call.in[0]), parts ? room : 0, size);
    return -1;
}

typedef struct {
    int dim;
    int64_t size, step;
} Windows;

/* Windows may overlap, so their gradients are added up by position. */
static void unfold_backward(Pullback *p) {
    const Windows *windows = p->args;
    ct_dims shape = input_shape(p, 0), order = {0};
    for (int d = 0; d < shape.count; d++) {
        order.at[order.count++] = d;
        if (d == windows->dim)
            order.at[order.count++] = shape.count;
    }
    ct_tensor positions =
        ct_unfold(positions_beside(p->grad, shape.at[windows->dim], CT_I64), 0, windows->size, windows->step);
    ct_tensor terms = ct_flatten(ct_permute(p->grad, order), windows->dim, windows->dim + 1);
    send_gradient(p, 0,
                  ct_index_add(zeros_view(shape, p->grad), windows->dim, ct_flatten(positions, 0, 1), terms));
}

ct_tensor ct_unfold(ct_tensor x, int dim, int64_t size, int64_t step) {
    static const Op op = {.name = "unfold", .backward = unfold_backward, .is_view = true};
    Call call;
    if (!begin_along(&call, &op, x, &dim) || !check_rank(op.name, call.in[0]->rank + 1))
        return NULL;
    Layout layout = layout_of(call.in[0]);
    Axis along = layout.axes[dim];
    if (size < 0 || size > along.size || step < 1)
        return FAIL_NULL(CT_ERR_SHAPE,
                         "unfold: windows of size %" PRId64 " and step %" PRId64 " do not fit dim %d of %s",
                         size, step, dim, SHAPE_TEXT(call.in[0]));
    layout.axes[dim] = (Axis){(along.size - size) / step + 1, along.stride * min64(step, along.size)};
    layout_insert(&layout, layout.rank, (Axis){size, along.stride});
    Windows windows = {dim, size, step};
    CALL_ARGS(&call, windows);
    return call_finish_view(&call, &layout, 0);
}
