/* Gather and scatter-add, which are each other's gradient, and the ops made of them. */
#include "autograd/ops/ops.h"

enum { DATA, INDEX, SOURCE };

ct_tensor as_index(const char *op, ct_tensor index) {
    const Tensor *positions = resolve(op, index);
    if (positions && !is_integer(positions->dtype))
        return FAIL_NULL(CT_ERR_DTYPE, "%s: indices must be integers, not %s", op,
                         ct_dtype_name(positions->dtype));
    return positions ? ct_cast(index, CT_I64) : NULL;
}

static int index_dim(const Pullback *p) {
    return ((const IndexArgs *)p->args)->dim;
}

/* An index may be smaller than the tensor that it goes with, and in dim `except` it may be larger. */
static bool check_index_fits(const char *op, const Tensor *index, const Tensor *t, const char *role,
                             int except) {
    bool fits = index->rank == t->rank;
    for (int d = 0; fits && d < t->rank; d++)
        fits = d == except || index->axes[d].size <= t->axes[d].size;
    return fits || FAIL_FALSE(CT_ERR_SHAPE, "%s: the index is %s, which does not fit in the %s, %s", op,
                              SHAPE_TEXT(index), role, SHAPE_TEXT(t));
}

static bool begin_indexing(Call *call, const Op *op, ct_tensor *operands, int count, int *dim) {
    if (!resolve(op->name, operands[DATA]))
        return false;
    operands[INDEX] = as_index(op->name, operands[INDEX]);
    if (!call_begin(call, op, operands, count) || !check_dim(op->name, dim, call->in[DATA]->rank) ||
        !check_index_fits(op->name, call->in[INDEX], call->in[DATA], "tensor", *dim))
        return false;
    if (call->in[INDEX]->numel > 0 && axis_of(call->in[DATA], *dim).size == 0)
        return FAIL_FALSE(CT_ERR_INDEX, "%s: cannot index dim %d of %s, which is empty", op->name, *dim,
                          SHAPE_TEXT(call->in[DATA]));
    return true;
}

static ct_status scatter_in_place(const char *op, Tensor *total, int dim, Tensor *index, Tensor *source) {
    return launch(backend_of(total), KERNEL_SCATTER,
                  &(Launch){op, total, (Tensor *[]){source, index}, 2, &(IndexArgs){dim}});
}

static void gather_backward(Pullback *p) {
    ct_tensor index = saved_input(p, INDEX);
    ct_dtype dtype = input_dtype(p, DATA);
    if (p->recording || dtype != compute_dtype(dtype) || !index) {
        ct_tensor zeros =
            ct_expand(ct_to(ct_cast(ct_int(0), dtype), ct_device_of(p->grad)), input_shape(p, DATA));
        send_gradient(p, DATA, ct_scatter_add(zeros, index_dim(p), index, p->grad));
        return;
    }
    Tensor *total = gradient_buffer(p, DATA);
    p->failed |= !total || scatter_in_place("gather", total, index_dim(p), resolve("gather", index),
                                            resolve("gather", p->grad));
}

#define GATHERING(op_name)                           \
    {                                                \
        (op_name), KERNEL_GATHER, gather_backward, { \
            SAVES_INPUT(INDEX)                       \
        }                                            \
    }

static ct_tensor gather(const Op *op, ct_tensor x, int dim, ct_tensor index) {
    Call call;
    if (!begin_indexing(&call, op, (ct_tensor[]){x, index}, 2, &dim))
        return NULL;
    IndexArgs args = {dim};
    CALL_ARGS(&call, args);
    Layout layout = dense_like(call.in[INDEX]);
    return call_finish(&call, call.in[DATA]->dtype, &layout);
}

ct_tensor ct_gather(ct_tensor x, int dim, ct_tensor index) {
    static const Op op = GATHERING("gather");
    CT_SCOPED;
    return ct_escape(gather(&op, x, dim, index));
}

/* A list of positions along dim, as an index that covers x's other dims. */
static ct_tensor spread_index(const char *op, ct_tensor x, int dim, ct_tensor index) {
    const Tensor *data = resolve(op, x);
    const Tensor *list =
        data && check_dim(op, &dim, data->rank) ? resolve(op, index = as_index(op, index)) : NULL;
    if (!list)
        return NULL;
    if (list->rank > 1 || (data->rank == 0 && list->numel != 1))
        return FAIL_NULL(CT_ERR_SHAPE, "%s: the index into %s must be a list of positions, not %s", op,
                         SHAPE_TEXT(data), SHAPE_TEXT(list));
    Layout layout = layout_of(data);
    for (int d = 0; d < layout.rank; d++)
        layout.axes[d] = d == dim ? axis_of(list, 0) : (Axis){layout.axes[d].size, 0};
    return adopt(tensor_view(op, list, &layout, 0));
}

ct_tensor ct_index_select(ct_tensor x, int dim, ct_tensor index) {
    static const Op op = GATHERING("index_select");
    CT_SCOPED;
    return ct_escape(gather(&op, x, dim, spread_index(op.name, x, dim, index)));
}

static void scatter_add_backward(Pullback *p) {
    if (wants(p, DATA))
        send_gradient(p, DATA, p->grad);
    if (wants(p, SOURCE))
        send_gradient(p, SOURCE, ct_gather(p->grad, index_dim(p), saved_input(p, INDEX)));
}

static ct_tensor scatter_add(const Op *op, ct_tensor x, int dim, ct_tensor index, ct_tensor source) {
    Call call;
    ct_tensor operands[] = {x, index, source};
    if (!begin_indexing(&call, op, operands, 3, &dim) ||
        !check_index_fits(op->name, call.in[INDEX], call.in[SOURCE], "source", -1))
        return NULL;
    ct_dtype dtype = promote(op->name, call.in[DATA]->dtype, call.in[SOURCE]->dtype);
    if (!dtype)
        return NULL;
    for (int d = 0; d < call.in[INDEX]->rank; d++)
        if (call.in[INDEX]->axes[d].size < call.in[SOURCE]->axes[d].size)
            source = ct_slice(source, d, 0, call.in[INDEX]->axes[d].size, 1);
    operands[SOURCE] = ct_cast(source, compute_dtype(dtype));
    if (!call_begin(&call, op, operands, 3))
        return NULL;
    IndexArgs args = {dim};
    CALL_ARGS(&call, args);
    Layout layout = dense_like(call.in[DATA]);
    Tensor *total = filled_with(op->name, call.backend, compute_dtype(dtype), &layout, call.in[DATA]);
    if (total && scatter_in_place(op->name, total, dim, call.in[INDEX], call.in[SOURCE]) == CT_OK)
        return ct_cast(call_record(&call, total), dtype);
    tensor_release(total);
    return NULL;
}

ct_tensor ct_scatter_add(ct_tensor x, int dim, ct_tensor index, ct_tensor source) {
    static const Op op = {
        .name = "scatter_add", .backward = scatter_add_backward, .saves = {[SOURCE] = SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    return ct_escape(scatter_add(&op, x, dim, index, source));
}
