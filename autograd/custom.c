/* Users' ops. The hub's inputs are the op's, then one that keeps its context alive, and then what it saved.
 */
#include "autograd/several.h"
#include "autograd/tape.h"
#include "autograd/walk.h"
#include "tensor/thread.h"

enum { UNUSED = 2 * CT_MAX_OPERANDS, ANYTHING };

typedef struct {
    Op op; /* first, so that the node can have its own */
    ct_custom_op custom;
    void *context;
    /* For each saved value: which input it is, or CT_MAX_OPERANDS plus which output. */
    uint8_t origins[CT_MAX_OPERANDS];
    struct {
        ct_dims shape;
        ct_dtype dtype;
        const Backend *backend;
    } outputs[];
} Args;

static void refuse_second_derivative(Pullback *p) {
    ct_set_error(
        CT_ERR_AUTOGRAD,
        "%s: the custom op %s has no second derivative; see differentiable_again in <cotan/custom.h>",
        p->walk->name, *(const char *const *)p->args);
    p->failed = true;
}

/* Tracks a gradient that was not recorded, so that differentiating it is an error and not a silent zero. */
static ct_tensor barred(const Pullback *p, const Tensor *gradient) {
    static const Op op = {"custom gradient", .backward = refuse_second_derivative};
    const ct_custom_op *custom = &((const Args *)p->args)->custom;
    Tensor hub = edge_to(p->node), *sources[1 + CT_MAX_OPERANDS] = {&hub};
    int count = 1;
    for (int i = 0; i < custom->output_count; i++)
        if (p->parts->gradients[i])
            sources[count++] = p->parts->gradients[i];
    return call_record(&(Call){&op, sources, count, .args = &custom->name, .args_bytes = sizeof custom->name},
                       tensor_alias(gradient));
}

static bool prepare_backward(Pullback *p, ct_custom_call *call) {
    const Args *args = p->args;
    const ct_custom_op *op = &args->custom;
    bool ok = true;
    for (int i = 0, place = op->input_count + 1; i < CT_MAX_OPERANDS; i++) {
        const int origin = args->origins[i];
        call->wanted[i] = i < op->input_count && wants(p, i);
        call->inputs[i] = call->outputs[i] = call->output_grads[i] = call->input_grads[i] = CT_NONE;
        call->saved[i] = origin == UNUSED     ? CT_NONE
                         : origin == ANYTHING ? saved_input(p, place++)
                         : origin < CT_MAX_OPERANDS
                             ? saved_as_input(p, place++, origin)
                             : saved_as_result(p, place++, origin - CT_MAX_OPERANDS, op->output_count);
        if (i < op->output_count && is_float(args->outputs[i].dtype) &&
            (call->output_grads[i] = result_gradient(p, i)) == CT_NONE) {
            Layout layout = row_major(args->outputs[i].shape);
            call->output_grads[i] = adopt(
                filled_with_int(op->name, args->outputs[i].backend, args->outputs[i].dtype, &layout, 0));
        }
        ok &= call->saved[i] && call->output_grads[i];
    }
    return ok;
}

static void custom_backward(Pullback *p) {
    const Args *args = p->args;
    const ct_custom_op *op = &args->custom;
    const bool records =
        p->recording && op->differentiable_again && !memchr(args->origins, ANYTHING, sizeof args->origins);
    ct_custom_call call = {args->context};
    this_thread.no_grad = !records;
    p->failed = !prepare_backward(p, &call) ||
                callback_status(op->backward(&call), op->name, "its backward") != CT_OK;
    this_thread.no_grad = !p->recording;
    for (int i = 0; !p->failed && i < op->input_count; i++) {
        if (!wants(p, i) || call.input_grads[i] == CT_NONE)
            continue;
        const Tensor *gradient = resolve(op->name, call.input_grads[i]);
        if (gradient && !same_shape(shape_of(gradient), input_shape(p, i)))
            gradient = FAIL_NULL(
                CT_ERR_SHAPE, "%s: the backward of %s gave a gradient of %s for input %d, which is %s",
                p->walk->name, op->name, SHAPE_TEXT(gradient), i, DIMS_TEXT(input_shape(p, i)));
        send_gradient(p, i,
                      !gradient                  ? NULL
                      : p->recording && !records ? barred(p, gradient)
                                                 : call.input_grads[i]);
    }
}

static uint8_t origin_of(const ct_custom_op *op, const ct_custom_call *call, ct_tensor saved) {
    for (int i = 0; saved != CT_NONE && i < CT_MAX_OPERANDS; i++) {
        if (i < op->input_count && saved == call->inputs[i])
            return (uint8_t)i;
        if (i < op->output_count && saved == call->outputs[i])
            return (uint8_t)(CT_MAX_OPERANDS + i);
    }
    return saved == CT_NONE ? UNUSED : ANYTHING;
}

/* in starts with the inputs and the keeper. */
static bool record(const ct_custom_op *op, const ct_custom_call *made, Tensor **in, ct_tensor *outputs) {
    union {
        Args args;
        char room[sizeof(Args) + CT_MAX_OPERANDS * sizeof *((Args *)0)->outputs];
    } all = {{{op->name, .backward = custom_backward, .saves_inputs = true}, *op, made->context}};
    Args *args = &all.args;
    Call call = {&args->op,
                 in,
                 op->input_count + 1,
                 .args = args,
                 .args_bytes = sizeof *args + (size_t)op->output_count * sizeof *args->outputs,
                 .first_saved = op->input_count};
    for (int i = 0; i < CT_MAX_OPERANDS; i++)
        if ((args->origins[i] = origin_of(op, made, made->saved[i])) != UNUSED &&
            !(in[call.count++] = resolve(op->name, ct_detach(made->saved[i]))))
            return false;
    Tensor *values[CT_MAX_OPERANDS];
    for (int i = 0; i < op->output_count; i++) {
        if (made->outputs[i] == CT_NONE)
            return FAIL_FALSE(CT_ERR_ARGUMENT, "%s: its forward did not set output %d", op->name, i);
        /* The cast makes an ordinary tensor of a weak scalar. */
        if (!(values[i] = resolve(op->name, ct_cast(made->outputs[i], ct_dtype_of(made->outputs[i])))))
            return false;
        args->outputs[i].shape = shape_of(values[i]), args->outputs[i].dtype = values[i]->dtype,
        args->outputs[i].backend = backend_of(values[i]);
    }
    return call_record_several(&call, values, op->output_count, outputs);
}

static bool check_op(const ct_custom_op *op, const ct_tensor *inputs, const ct_tensor *outputs) {
    if (op && inputs && outputs && op->name && op->forward && op->backward && op->input_count >= 1 &&
        op->input_count <= CT_MAX_OPERANDS && op->output_count >= 1 && op->output_count <= CT_MAX_OPERANDS)
        return true;
    return FAIL_FALSE(CT_ERR_ARGUMENT,
                      "apply: an op needs a name, a forward, a backward, and 1 to %d inputs and outputs",
                      CT_MAX_OPERANDS);
}

/* A tensor whose end is the context's. */
static ct_tensor keeper_of(void (*free_context)(void *context), void *context) {
    static char nothing;
    ct_tensor keeper =
        ct_wrap(&nothing, CT_SCALAR, CT_U8, (ct_wrap_options){.release = free_context, .context = context});
    if (!keeper && free_context)
        free_context(context);
    return keeper;
}

static bool run_forward(const ct_custom_op *op, const ct_tensor *inputs, Tensor **in, ct_custom_call *call) {
    for (int i = 0; i < CT_MAX_OPERANDS; i++) {
        call->inputs[i] = call->outputs[i] = call->saved[i] = call->output_grads[i] = call->input_grads[i] =
            CT_NONE;
        if (i < op->input_count &&
            !((in[i] = resolve(op->name, inputs[i])) && (call->inputs[i] = adopt(tensor_alias(in[i])))))
            return false;
    }
    const bool was_enabled = ct_set_grad_enabled(false), was_watching = ct_set_debug(false);
    const bool ok = callback_status(op->forward(call), op->name, "its forward") == CT_OK;
    ct_set_grad_enabled(was_enabled), ct_set_debug(was_watching);
    return ok;
}

ct_status ct_apply(const ct_custom_op *op, void *context, const ct_tensor *inputs, ct_tensor *outputs) {
    CT_SCOPED;
    Tensor *in[2 * CT_MAX_OPERANDS + 1],
        *keeper = resolve("apply", keeper_of(op ? op->free_context : NULL, context));
    if (!check_op(op, inputs, outputs))
        return ct_error_code();
    in[op->input_count] = keeper;
    ct_custom_call call = {context};
    return escape_all(keeper && run_forward(op, inputs, in, &call) && record(op, &call, in, outputs), outputs,
                      op->output_count);
}
