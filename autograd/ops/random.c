/* Random tensors, and each thread's place in its stream. */
#include "autograd/devices.h"
#include "autograd/ops/ops.h"
#include "tensor/thread.h"

static THREAD_LOCAL struct {
    uint64_t seed, counter;
    bool started;
} stream;

void ct_seed(uint64_t seed) {
    stream.seed = seed, stream.counter = 0, stream.started = true;
}

static ct_tensor draw(const char *name, Draw kind, ct_dims shape, ct_dtype dtype) {
    static _Atomic uint64_t unseeded_threads;
    if (!check_shape(name, shape) || !check_dtype(name, dtype))
        return NULL;
    if (kind != DRAW_PERMUTATION && !is_float(dtype))
        return FAIL_NULL(CT_ERR_DTYPE, "%s: needs a float dtype, not %s", name, ct_dtype_name(dtype));
    if (!stream.started)
        ct_seed(unseeded_threads++);
    RandomArgs args = {kind, stream.seed, stream.counter};
    Layout layout = row_major(shape);
    Call call = {
        .op = &(Op){.name = name, .kernel = KERNEL_RANDOM}, .backend = current_backend(), .args = &args};
    Tensor *result = call_run(&call, dtype, &layout);
    /* A Philox block has enough bits for two elements of any dtype. A dry run draws nothing. */
    if (result && holds_data(call.backend))
        stream.counter += (uint64_t)ceil_div(result->numel, 2);
    return adopt(result);
}

ct_tensor ct_rand(ct_dims shape, ct_dtype dtype) {
    return draw("rand", DRAW_UNIFORM, shape, dtype);
}

ct_tensor ct_randn(ct_dims shape, ct_dtype dtype) {
    return draw("randn", DRAW_NORMAL, shape, dtype);
}

ct_tensor ct_randperm(int64_t count) {
    return draw("randperm", DRAW_PERMUTATION, CT_DIMS(count), CT_I64);
}
