/* Taking evenly spaced parts of a dim, and putting parts together. */
#include "autograd/ops/ops.h"
#include "tensor/slab.h"

typedef struct {
    int dim;
    int64_t start, step, count;
} Range;

static Tensor *range_view(const char *op, const Tensor *x, Range range) {
    Layout layout = layout_of(x);
    int64_t stride = layout.axes[range.dim].stride;
    layout.axes[range.dim] = (Axis){range.count, range.count > 1 ? stride * range.step : stride};
    return tensor_view(op, x, &layout, range.count ? range.start * stride : 0);
}

/* Copies or adds part into a range of whole. */
static bool write_range(const char *op, Tensor *whole, Range range, Tensor *part, bool add) {
    Tensor *view = whole ? range_view(op, whole, range) : NULL;
    bool ok = view && (add ? add_in_place(view, part) : launch_copy(op, view, part)) == CT_OK;
    tensor_release(view);
    return ok;
}

static void slice_backward(Pullback *p);
static const Op slice_op = {.name = "slice", .backward = slice_backward, .is_view = true};

static ct_tensor finish_slice(Call *call, Range range) {
    CALL_ARGS(call, range);
    return call_record(call, range_view(call->op->name, call->in[0], range));
}

static ct_tensor take_range(ct_tensor x, Range range) {
    Call call;
    return call_begin(&call, &slice_op, &x, 1) ? finish_slice(&call, range) : NULL;
}

static void place_backward(Pullback *p) {
    send_gradient(p, 0, take_range(p->grad, *(const Range *)p->args));
}

/* Zeros, with part in one range: the transpose of a slice. */
static ct_tensor place(ct_tensor part, Range range, const Layout *whole) {
    static const Op op = {.name = "slice", .backward = place_backward};
    Call call;
    if (!call_begin(&call, &op, &part, 1))
        return NULL;
    CALL_ARGS(&call, range);
    Tensor *result = filled_with_int(op.name, call.backend, call.in[0]->dtype, whole, 0);
    if (write_range(op.name, result, range, call.in[0], false))
        return call_record(&call, result);
    tensor_release(result);
    return NULL;
}

static void slice_backward(Pullback *p) {
    Range range = *(const Range *)p->args;
    Layout whole = input_layout(p, 0);
    if (range.count == whole.axes[range.dim].size)
        send_gradient(p, 0, take_range(p->grad, range));
    else if (p->recording)
        send_gradient(p, 0, place(p->grad, range, &whole));
    else
        p->failed |= !write_range("slice", gradient_buffer(p, 0), range, resolve("slice", p->grad), true);
}

/* Python's rule: a negative bound counts from the end, and one that is still outside is clipped. */
static int64_t clip_bound(int64_t bound, int64_t size, int64_t step, int64_t if_open) {
    if (bound == CT_OPEN)
        return if_open;
    return bound < 0 ? max64(bound + size, step > 0 ? 0 : -1) : min64(bound, step > 0 ? size : size - 1);
}

ct_tensor ct_slice(ct_tensor x, int dim, int64_t start, int64_t stop, int64_t step) {
    Call call;
    if (!call_begin(&call, &slice_op, &x, 1) || !check_real_dim("slice", &dim, call.in[0]->rank))
        return NULL;
    if (step == 0)
        return FAIL_NULL(CT_ERR_ARGUMENT, "slice: the step is 0");
    int64_t size = call.in[0]->axes[dim].size;
    step = step == CT_OPEN ? 1 : step;
    start = clip_bound(start, size, step, step > 0 ? 0 : size - 1);
    stop = clip_bound(stop, size, step, step > 0 ? size : -1);
    int64_t span = step > 0 ? stop - start : start - stop;
    return finish_slice(&call, (Range){dim, start, step, span > 0 ? (span - 1) / abs64(step) + 1 : 0});
}

ct_tensor reversed(ct_tensor x, int dim) {
    return ct_shape(x).count == 0 ? x : ct_slice(x, dim, CT_OPEN, CT_OPEN, -1);
}

/* The arguments are each input's range. */
static void cat_backward(Pullback *p) {
    for (int input = 0; input < p->count; input++)
        if (wants(p, input))
            send_gradient(p, input, take_range(p->grad, ((const Range *)p->args)[input]));
}

static ct_tensor finish_cat(Call *call, int dim, Range *ranges) {
    const Tensor *first = call->in[0];
    if (!check_real_dim("cat", &dim, first->rank))
        return NULL;
    ct_dims shape = shape_of(first);
    ct_dtype dtype = first->dtype;
    shape.at[dim] = 0;
    for (int i = 0; i < call->count; i++) {
        ct_dims part = shape_of(call->in[i]);
        ranges[i] = (Range){dim, shape.at[dim], 1, part.at[dim]};
        part.at[dim] = shape.at[dim];
        if (!same_shape(part, shape))
            return FAIL_NULL(CT_ERR_SHAPE,
                             "cat: tensor 0 is %s and tensor %d is %s; they may differ only in dim %d",
                             SHAPE_TEXT(first), i, SHAPE_TEXT(call->in[i]), dim);
        if (!(dtype = promote("cat", dtype, call->in[i]->dtype)))
            return NULL;
        shape.at[dim] = min64(shape.at[dim] + ranges[i].count, INT64_MAX / 2);
    }
    Layout layout = row_major(shape);
    Tensor *result = tensor_new("cat", call->backend, dtype, &layout);
    for (int i = 0; i < call->count; i++) {
        if (!write_range("cat", result, ranges[i], call->in[i], false)) {
            tensor_release(result);
            return NULL;
        }
    }
    call->args = ranges, call->args_bytes = (size_t)call->count * sizeof *ranges;
    return call_record(call, result);
}

ct_tensor ct_cat(const ct_tensor *tensors, int count, int dim) {
    static const Op op = {.name = "cat", .backward = cat_backward};
    if (!tensors || count < 1)
        return FAIL_NULL(CT_ERR_ARGUMENT, "cat: needs at least one tensor");
    size_t bytes = (size_t)count * (sizeof(Range) + sizeof(Tensor *));
    Range *ranges = slab_take(bytes);
    if (!ranges)
        return NULL;
    Call call;
    ct_tensor result = call_begin_many(&call, &op, tensors, count, (Tensor **)(ranges + count))
                           ? finish_cat(&call, dim, ranges)
                           : NULL;
    slab_give(ranges, bytes);
    return result;
}
