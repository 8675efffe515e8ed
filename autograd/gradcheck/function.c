/* The check of a function written in ops. */
#include "autograd/gradcheck/subject.h"

#include <stdlib.h>

static ct_tensor closure_value(const Subject *subject, const ct_tensor *inputs) {
    const Closure *closure = subject->data;
    return closure->function(inputs, closure->context);
}

/* Uses grads, until it fills it, for the tracked inputs. */
static ct_status closure_pullback(const Subject *subject, const ct_tensor *inputs, ct_tensor cotangent,
                                  ct_tensor *grads) {
    for (int i = 0; i < subject->count; i++)
        grads[i] = is_checked(inputs[i]) && !ct_is_tracked(inputs[i]) ? ct_variable(inputs[i]) : inputs[i];
    bool records = ct_set_grad_enabled(true);
    ct_tensor output = closure_value(subject, grads);
    ct_set_grad_enabled(records);
    for (int i = 0; output && i < subject->count; i++) {
        ct_tensor input = grads[i];
        if (!is_checked(input))
            continue;
        /* An untracked output claims not to depend on its inputs, and the differences will tell. */
        if (ct_is_tracked(output) ? ct_vjp(output, cotangent, &input, 1, &grads[i]) != CT_OK
                                  : !(grads[i] = ct_zeros_like(input)))
            return ct_error_code();
    }
    return resolve("gradcheck", output) ? CT_OK : ct_error_code();
}

Subject closure_subject(const Closure *closure, const ct_tensor *inputs, int count) {
    return (Subject){closure_value, closure_pullback, closure, inputs, count, 1};
}

/* All of a subject's gradients in one vector, as a function of its inputs and then its cotangent. */
static ct_tensor all_gradients(const ct_tensor *inputs, void *context) {
    const Subject *subject = context;
    ct_tensor *grads = calloc((size_t)subject->count, sizeof(ct_tensor)), result = NULL;
    if (!grads)
        return FAIL_NULL(CT_ERR_MEMORY, "gradcheck: out of memory");
    if (closure_pullback(subject, inputs, inputs[subject->count], grads) == CT_OK) {
        int count = 0;
        for (int i = 0; i < subject->count; i++)
            if (is_checked(inputs[i]))
                grads[count++] = ct_flatten(grads[i], 0, -1);
        result = ct_cat(grads, count, 0);
    }
    free(grads);
    return result;
}

/* inputs has room for the cotangent. */
static ct_status check_second_order(Subject *first, ct_tensor *inputs, const ct_gradcheck_options *options,
                                    ct_gradcheck_report *report) {
    ct_random_state programs = ct_get_random_state(), own = {options->seed, 0};
    ct_tensor output = closure_value(first, inputs);
    ct_set_random_state(programs);
    inputs[first->count] =
        ct_cast(ct_to(random_weights(&own, ct_shape(output)), ct_device_of(output)), ct_dtype_of(output));
    Closure gradients = {all_gradients, first};
    Subject second = closure_subject(&gradients, inputs, first->count + 1);
    second.order = 2;
    return check_by_differences(&second, options, report);
}

ct_status ct_gradcheck(ct_function *function, void *context, const ct_tensor *inputs, int count,
                       ct_gradcheck_options options, ct_gradcheck_report *report) {
    ct_gradcheck_report unwanted;
    report = report ? report : &unwanted;
    if (!begin_check(&options, report))
        return ct_error_code();
    if (!function || !inputs || count < 1)
        return FAIL(CT_ERR_ARGUMENT, "gradcheck: needs a function and at least one input");
    CT_SCOPED;
    /* So the first order checks the kernels that ct_backward runs. */
    ct_set_grad_enabled(false);
    ct_tensor *untracked = calloc((size_t)count + 1, sizeof(ct_tensor));
    if (!untracked)
        return FAIL(CT_ERR_MEMORY, "gradcheck: out of memory");
    for (int i = 0; i < count; i++)
        untracked[i] = resolve("gradcheck", inputs[i]) ? ct_detach(inputs[i]) : NULL;
    Closure closure = {function, context};
    Subject subject = closure_subject(&closure, untracked, count);
    ct_status status = check_by_differences(&subject, &options, report);
    if (status == CT_OK && options.order == 2)
        status = check_second_order(&subject, untracked, &options, report);
    free(untracked);
    return status;
}
