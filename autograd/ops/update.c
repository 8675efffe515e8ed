/* Optimizer updates. All slots are checked before any is written. */
#include "autograd/ops/ops.h"
#include "tensor/slab.h"

ct_adamw_options ct_adamw_defaults(void) {
    return (ct_adamw_options){
        .learning_rate = 1e-3, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8, .weight_decay = 0.01};
}

static bool check_range(const char *name, double value, double end) {
    return (value >= 0 && value < end) ||
           FAIL_FALSE(CT_ERR_ARGUMENT, "adamw: %s is %g, but must be at least 0 and below %g", name, value,
                      end);
}

static bool check_options(const ct_adamw_options *options) {
    const double infinity = __builtin_inf();
    return check_range("learning_rate", options->learning_rate, infinity) &&
           check_range("beta1", options->beta1, 1) && check_range("beta2", options->beta2, 1) &&
           check_range("epsilon", options->epsilon, infinity) &&
           check_range("weight_decay", options->weight_decay, infinity);
}

static bool check_slot(Tensor *const *slot, int number) {
    static const char *const roles[] = {"parameter", "gradient", "first moment", "second moment",
                                        "step count"};
    const Tensor *parameter = slot[ADAMW_PARAMETER];
    if (!is_float(parameter->dtype))
        return FAIL_FALSE(CT_ERR_DTYPE, "adamw: parameter %d is %s, not a float", number,
                          ct_dtype_name(parameter->dtype));
    for (int i = 0; i < ADAMW_OPERANDS; i++) {
        const Tensor *t = slot[i];
        int rank = i == ADAMW_STEPS ? 0 : parameter->rank;
        ct_dtype dtype = i <= ADAMW_GRADIENT ? t->dtype
                         : i == ADAMW_STEPS  ? CT_F64
                                             : compute_dtype(parameter->dtype);
        if (t->rank != rank || !same_sizes(t->axes, parameter->axes, rank))
            return FAIL_FALSE(CT_ERR_SHAPE, "adamw: parameter %d is %s, but its %s is %s", number,
                              SHAPE_TEXT(parameter), roles[i], SHAPE_TEXT(t));
        if (t->dtype != dtype)
            return FAIL_FALSE(CT_ERR_DTYPE, "adamw: the %s of parameter %d must be %s, not %s", roles[i],
                              number, ct_dtype_name(dtype), ct_dtype_name(t->dtype));
        if (i != ADAMW_GRADIENT && !check_writable("adamw", t))
            return false;
    }
    return true;
}

static ct_status update(const ct_adamw_slot *slots, int count, const ct_adamw_options *options,
                        Tensor **tensors) {
    static const Op op = {.name = "adamw", .takes_weak = true};
    const Backend *backend = NULL;
    for (int i = 0; i < count; i++) {
        const ct_adamw_slot *slot = &slots[i];
        ct_tensor handles[] = {slot->parameter, slot->gradient, slot->first_moment, slot->second_moment,
                               slot->steps};
        Call call;
        if (!call_begin_many(&call, &op, handles, ADAMW_OPERANDS, tensors + (size_t)i * ADAMW_OPERANDS) ||
            !check_slot(call.in, i))
            return ct_error_code();
        if (backend && call.backend != backend)
            return FAIL(CT_ERR_DEVICE, "adamw: parameters are on different devices, %s and %s", backend->name,
                        call.backend->name);
        backend = call.backend;
    }
    for (int i = 0; i < count * ADAMW_OPERANDS; i++)
        if (i % ADAMW_OPERANDS != ADAMW_GRADIENT)
            note_write(tensors[i]);
    return launch(backend, KERNEL_ADAMW, &(Launch){op.name, NULL, tensors, count * ADAMW_OPERANDS, options});
}

ct_status ct_adamw_update(const ct_adamw_slot *slots, int count, ct_adamw_options options) {
    if (count < 0 || count > INT32_MAX / ADAMW_OPERANDS || (count > 0 && !slots))
        return FAIL(CT_ERR_ARGUMENT, "adamw: %d is not a number of slots, or the slots are NULL", count);
    if (!check_options(&options))
        return ct_error_code();
    if (count == 0)
        return CT_OK;
    size_t bytes = (size_t)count * ADAMW_OPERANDS * sizeof(Tensor *);
    Tensor **tensors = slab_take(bytes);
    if (!tensors)
        return ct_error_code();
    ct_status status = update(slots, count, &options, tensors);
    slab_give(tensors, bytes);
    return status;
}
