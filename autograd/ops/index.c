/* Gather and scatter-add, which are each other's gradient, and the ops made of them. */
#include "autograd/ops/ops.h"

#include <inttypes.h>

enum { DATA, INDEX, SOURCE };
enum { LEAST_TRANSPOSED = 1 << 15 };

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

static ct_status scatter_in_place(const char *op, Tensor *total, const IndexArgs *args, Tensor *index,
                                  Tensor *source) {
    return launch(backend_of(total), KERNEL_SCATTER,
                  &(Launch){op, total, (Tensor *[]){source, index}, 2, args});
}

/* Whether the kernel can add into a half type, with no total in f32. */
static bool adds_half_rows(const Pullback *p, const Tensor *index) {
    return index->rank == 2 && index_dim(p) == 0 && index->axes[1].stride == 0 && !backend_of(index)->remote;
}

static void gather_backward(Pullback *p) {
    ct_tensor index = saved_input(p, INDEX);
    if (p->recording || !index ||
        (is_half(input_dtype(p, DATA)) && !adds_half_rows(p, resolve("gather", index)))) {
        send_gradient(
            p, DATA, ct_scatter_add(zeros_view(input_shape(p, DATA), p->grad), index_dim(p), index, p->grad));
        return;
    }
    Tensor *total = gradient_buffer(p, DATA);
    p->failed |= !total || scatter_in_place("gather", total, p->args, resolve("gather", index),
                                            resolve("gather", p->grad));
}

/* Data that lies across the result takes a cache line for each element. If much of it is wanted, transposing
 * it first costs less. */
static bool is_worth_transposing(const Tensor *data, const Layout *result, int64_t wanted) {
    bool is_across = false, has_runs = false;
    for (int d = 0; d < data->rank; d++) {
        is_across |=
            result->axes[d].size > 1 && result->axes[d].stride == 1 && abs64(data->axes[d].stride) > 1;
        has_runs |= data->axes[d].size > 1 && data->axes[d].stride == 1;
    }
    return is_across && has_runs && data->numel >= LEAST_TRANSPOSED && wanted >= data->numel / 4;
}

static ct_tensor gather(const Op *op, ct_tensor x, IndexArgs args, ct_tensor index) {
    Call call;
    ct_tensor operands[] = {x, index};
    if (!begin_indexing(&call, op, operands, 2, &args.dim))
        return NULL;
    Layout layout = dense_like(call.in[INDEX]);
    if (is_worth_transposing(call.in[DATA], &layout, call.in[INDEX]->numel)) {
        Layout along = layout;
        for (int d = 0; d < along.rank; d++)
            along.axes[d].size = call.in[DATA]->axes[d].size;
        layout_pack(&along);
        operands[DATA] = in_layout(x, call.in[DATA]->dtype, along);
        if (!call_begin(&call, op, operands, 2))
            return NULL;
    }
    CALL_ARGS(&call, args);
    return call_finish(&call, call.in[DATA]->dtype, &layout);
}

static const Op gather_op = {"gather", KERNEL_GATHER, gather_backward, {SAVES_INPUT(INDEX)}};

ct_tensor ct_gather(ct_tensor x, int dim, ct_tensor index) {
    CT_SCOPED;
    return ct_escape(gather(&gather_op, x, (IndexArgs){dim}, index));
}

ct_tensor gather_own(ct_tensor x, int dim, ct_tensor positions) {
    return gather(&gather_op, x, (IndexArgs){dim, .is_checked = true}, positions);
}

/* A list of positions along dim, as an index that covers x's other dims. */
static ct_tensor spread_index(const char *op, ct_tensor x, int dim, ct_tensor index) {
    const Tensor *data = resolve(op, x);
    const Tensor *list = data && check_dim(op, &dim, data->rank) ? resolve(op, as_index(op, index)) : NULL;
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
    static const Op op = {"index_select", KERNEL_GATHER, gather_backward, {SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    return ct_escape(gather(&op, x, (IndexArgs){dim}, spread_index(op.name, x, dim, index)));
}

/* Whether each element of an index is the last along dim to name its place. */
static ct_tensor last_writers(ct_tensor index, int dim, ct_dims shape) {
    ct_dims along = ct_shape(index);
    for (int d = 0; d < along.count; d++)
        along.at[d] = d == dim ? along.at[d] : 1;
    int64_t count = ct_size(index, dim);
    ct_tensor numbers =
        ct_reshape(positions_beside(index, count, count <= INT32_MAX ? CT_I32 : CT_I64), along);
    ct_tensor winners =
        ct_scatter(zeros_view(shape, numbers), dim, index, ct_expand(numbers, ct_shape(index)));
    return ct_eq(ct_gather(winners, dim, index), numbers);
}

static void scatter_backward(Pullback *p) {
    const IndexArgs *args = p->args;
    if (wants(p, DATA))
        send_gradient(p, DATA,
                      args->overwrites ? ct_scatter(p->grad, args->dim, saved_input(p, INDEX), ct_int(0))
                                       : p->grad);
    if (!wants(p, SOURCE))
        return;
    ct_tensor index = saved_input(p, INDEX), taken = ct_gather(p->grad, args->dim, index);
    send_gradient(p, SOURCE,
                  args->overwrites && taken
                      ? ct_where(last_writers(index, args->dim, ct_shape(p->grad)), taken, ct_int(0))
                      : taken);
}

/* The part of the source that the index covers, in the given dtype. A scalar is repeated. */
static ct_tensor fitted_source(const char *op, ct_tensor source, const Call *call, ct_dtype dtype) {
    const Tensor *given = resolve(op, source), *index = call->in[INDEX];
    if (!check_weak_fits(op, given, call->in[DATA]->dtype))
        return NULL;
    if (given->rank == 0)
        return ct_expand(ct_cast(ct_to(source, call->backend->device), dtype), shape_of(index));
    if (!check_index_fits(op, index, given, "source", -1))
        return NULL;
    for (int d = 0; d < index->rank; d++)
        if (index->axes[d].size < given->axes[d].size)
            source = ct_slice(source, d, 0, index->axes[d].size, 1);
    return ct_cast(source, dtype);
}

static ct_tensor scatter(const Op *op, ct_tensor x, IndexArgs args, ct_tensor index, ct_tensor source) {
    Call call;
    ct_tensor operands[] = {x, index, source};
    if (!begin_indexing(&call, op, operands, 3, &args.dim))
        return NULL;
    ct_dtype result = common_dtype(op->name, (Tensor *[]){call.in[DATA], resolve(op->name, source)}, 2);
    if (!result)
        return NULL;
    ct_dtype working = args.overwrites ? result : compute_dtype(result);
    operands[SOURCE] = fitted_source(op->name, source, &call, working);
    if (!call_begin(&call, op, operands, 3))
        return NULL;
    CALL_ARGS(&call, args);
    /* A whole index is walked far faster if the total lies in the same order. */
    const bool is_whole =
        same_shape(shape_of(call.in[INDEX]), shape_of(call.in[DATA])) && is_packed(call.in[INDEX]);
    Layout layout = dense_like(call.in[is_whole ? INDEX : DATA]);
    Tensor *total = filled_with(op->name, call.backend, working, &layout, call.in[DATA]);
    if (total && scatter_in_place(op->name, total, &args, call.in[INDEX], call.in[SOURCE]) == CT_OK)
        return in_layout(call_record(&call, total), result, dense_like(call.in[DATA]));
    tensor_release(total);
    return NULL;
}

ct_tensor ct_scatter_add(ct_tensor x, int dim, ct_tensor index, ct_tensor source) {
    static const Op op = {"scatter_add", KERNEL_SCATTER, scatter_backward, {[SOURCE] = SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    return ct_escape(scatter(&op, x, (IndexArgs){dim, false}, index, source));
}

ct_tensor ct_scatter(ct_tensor x, int dim, ct_tensor index, ct_tensor source) {
    static const Op op = {"scatter",
                          KERNEL_SCATTER,
                          scatter_backward,
                          {[DATA] = SAVES_INPUT(INDEX), [SOURCE] = SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    return ct_escape(scatter(&op, x, (IndexArgs){dim, true}, index, source));
}

ct_tensor ct_index_add(ct_tensor x, int dim, ct_tensor index, ct_tensor source) {
    static const Op op = {"index_add", KERNEL_SCATTER, scatter_backward, {[SOURCE] = SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    const Tensor *spread = resolve(op.name, index = spread_index(op.name, x, dim, index));
    const Tensor *terms = spread ? resolve(op.name, source) : NULL;
    if (!terms)
        return NULL;
    if (!same_shape(shape_of(terms), shape_of(spread)))
        return FAIL_NULL(CT_ERR_SHAPE, "index_add: the source is %s, but the index picks %s",
                         SHAPE_TEXT(terms), SHAPE_TEXT(spread));
    return ct_escape(scatter(&op, x, (IndexArgs){dim, false}, index, source));
}

ct_tensor ct_one_hot(ct_tensor index, int64_t classes, ct_dtype dtype) {
    static const Op op = {"one_hot", KERNEL_SCATTER};
    CT_SCOPED;
    ct_tensor positions = check_dtype(op.name, dtype) ? ct_unsqueeze(as_index(op.name, index), -1) : NULL;
    if (!positions)
        return NULL;
    ct_dims shape = ct_shape(positions);
    shape.at[shape.count - 1] = classes;
    if (!check_shape(op.name, shape))
        return NULL;
    ct_tensor one = ct_cast(ct_to(ct_int(1), ct_device_of(positions)), dtype);
    return ct_escape(scatter(&op, zeros_view(shape, one), (IndexArgs){-1, true}, positions, one));
}

ct_tensor ct_embedding(ct_tensor index, ct_tensor weight, int64_t padding_index) {
    static const Op op = {"embedding", KERNEL_GATHER, gather_backward, {SAVES_INPUT(INDEX)}};
    CT_SCOPED;
    ct_tensor list = ct_flatten(as_index(op.name, index), 0, -1);
    const Tensor *table = list ? resolve(op.name, weight) : NULL;
    ct_dims shape = ct_shape(index);
    if (!table || !check_rank(op.name, shape.count + 1))
        return NULL;
    if (table->rank != 2)
        return FAIL_NULL(CT_ERR_SHAPE, "embedding: the weight is %s, but must be [count, width]",
                         SHAPE_TEXT(table));
    if (padding_index < CT_NO_PADDING || padding_index >= table->axes[0].size)
        return FAIL_NULL(CT_ERR_INDEX, "embedding: the padding index, %" PRId64 ", is not a row of %s",
                         padding_index, SHAPE_TEXT(table));
    ct_tensor rows = gather(&op, weight, (IndexArgs){0}, spread_index(op.name, weight, 0, list));
    if (padding_index != CT_NO_PADDING && table->node)
        rows = ct_where(ct_unsqueeze(ct_eq(list, ct_int(padding_index)), 1), ct_detach(rows), rows);
    shape.at[shape.count++] = table->axes[1].size;
    return ct_escape(ct_reshape(rows, shape));
}
