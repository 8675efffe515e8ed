/* The check of a hand-written forward and backward on raw buffers. */
#include "autograd/gradcheck/subject.h"

#include <math.h>

/* Either kind of kernel. */
typedef struct {
    const ct_kernel_f32 *f32;
    const ct_kernel_f64 *f64;
    ct_dtype dtype;
    int count;
    const void *inputs[CT_KERNEL_INPUTS];
    const ct_dims *input_shapes;
    ct_dims output_shape;
    Closure reference;
} RawKernel;

#define EACH(array) \
    { (array)[0], (array)[1], (array)[2], (array)[3], (array)[4], (array)[5], (array)[6], (array)[7] }
_Static_assert(CT_KERNEL_INPUTS == 8, "EACH lists them");

static bool find_data(const ct_tensor *tensors, int count, void **data) {
    for (int i = 0; i < count; i++)
        if (!(data[i] = ct_data(tensors[i])))
            return false;
    return true;
}

static ct_tensor kernel_value(const Subject *subject, const ct_tensor *inputs) {
    const RawKernel *kernel = subject->data;
    ct_tensor output = ct_zeros(kernel->output_shape, kernel->dtype);
    void *in[CT_KERNEL_INPUTS] = {0}, *out = ct_data(output);
    if (!out || !find_data(inputs, kernel->count, in))
        return NULL;
    if (kernel->f32)
        kernel->f32->forward((const float *[])EACH (in), out, kernel->f32->context);
    else
        kernel->f64->forward((const double *[])EACH (in), out, kernel->f64->context);
    return output;
}

static ct_status kernel_pullback(const Subject *subject, const ct_tensor *inputs, ct_tensor cotangent,
                                 ct_tensor *grads) {
    const RawKernel *kernel = subject->data;
    for (int i = 0; i < kernel->count; i++)
        grads[i] = ct_zeros_like(inputs[i]);
    void *in[CT_KERNEL_INPUTS] = {0}, *out[CT_KERNEL_INPUTS] = {0},
         *weights = ct_data(ct_cast(cotangent, kernel->dtype));
    if (!weights || !find_data(inputs, kernel->count, in) || !find_data(grads, kernel->count, out))
        return ct_error_code();
    if (kernel->f32)
        kernel->f32->backward((const float *[])EACH (in), weights, (float *[])EACH (out),
                              kernel->f32->context);
    else
        kernel->f64->backward((const double *[])EACH (in), weights, (double *[])EACH (out),
                              kernel->f64->context);
    return CT_OK;
}

/* Small elements are held to the size of the largest, as in the finite differences. */
static bool matches(ct_tensor actual, ct_tensor expected, double relative, ct_mismatch *worst) {
    double largest = ct_numel(expected) > 0
                         ? ct_item(ct_max(ct_where(ct_isfinite(expected), ct_abs(expected), ct_int(0))))
                         : 0;
    return ct_allclose(actual, expected, (ct_tolerance){relative, relative * fmax(largest, 0) / 10, true},
                       worst);
}

static ct_status check_by_reference(const Subject *subject, const ct_gradcheck_options *options,
                                    ct_gradcheck_report *report) {
    const RawKernel *kernel = subject->data;
    ct_tensor wide[CT_KERNEL_INPUTS], grads[CT_KERNEL_INPUTS], expected_grads[CT_KERNEL_INPUTS];
    for (int i = 0; i < kernel->count; i++)
        wide[i] = ct_cast(subject->inputs[i], CT_F64);
    Subject reference = closure_subject(&kernel->reference, wide, kernel->count);
    ct_tensor expected = reference.value(&reference, wide);
    if (!resolve("gradcheck", expected))
        return ct_error_code();
    if (!same_shape(ct_shape(expected), kernel->output_shape))
        return FAIL(CT_ERR_SHAPE, "gradcheck: the output is %s, but the reference gives %s",
                    DIMS_TEXT(kernel->output_shape), DIMS_TEXT(ct_shape(expected)));
    double relative = tolerance_for(kernel->dtype, options);
    ct_mismatch worst;
    if (!matches(kernel_value(subject, subject->inputs), expected, relative, &worst))
        return worst.count < 0 ? ct_error_code()
                               : FAIL(CT_ERR_AUTOGRAD,
                                      "gradcheck: the forward differs from the reference: %s", worst.text);

    ct_tensor cotangent = random_weights(&(ct_random_state){options->seed, 0}, kernel->output_shape);
    if (kernel_pullback(subject, subject->inputs, cotangent, grads) ||
        reference.pullback(&reference, wide, cotangent, expected_grads))
        return ct_error_code();
    for (int i = 0; i < kernel->count; i++) {
        if (matches(grads[i], expected_grads[i], relative, &worst))
            continue;
        ct_gradcheck_report wrong = {.order = 1,
                                     .input = i,
                                     .index = worst.index,
                                     .analytic = worst.actual,
                                     .numeric = worst.expected};
        return worst.count < 0 ? ct_error_code()
                               : report_wrong(report, wrong, " of a random weighting of the output",
                                              "the reference gives");
    }
    return CT_OK;
}

static ct_status check_on_cpu(const RawKernel *kernel, const ct_gradcheck_options *options,
                              ct_gradcheck_report *report) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    ct_tensor inputs[CT_KERNEL_INPUTS];
    for (int i = 0; i < kernel->count; i++)
        if (!(inputs[i] = ct_from_data(kernel->inputs[i], kernel->input_shapes[i], kernel->dtype)))
            return ct_error_code();
    Subject subject = {kernel_value, kernel_pullback, kernel, inputs, kernel->count, 1};
    return (kernel->reference.function ? check_by_reference : check_by_differences)(&subject, options,
                                                                                    report);
}

/* kernel is NULL if the user's is incomplete. */
static ct_status check_kernel(const RawKernel *kernel, const ct_gradcheck_options *options,
                              ct_gradcheck_report *report) {
    ct_gradcheck_report unwanted;
    report = report ? report : &unwanted;
    if (!begin_check(options, report))
        return ct_error_code();
    if (!kernel || kernel->count < 1 || kernel->count > CT_KERNEL_INPUTS || options->order != 1)
        return FAIL(
            CT_ERR_ARGUMENT,
            "gradcheck: a kernel needs a forward, a backward and 1 to %d inputs, and is checked to order 1",
            CT_KERNEL_INPUTS);
    ct_device device = ct_current_device();
    ct_status status = ct_set_device(CT_CPU);
    status = status ? status : check_on_cpu(kernel, options, report);
    return ct_set_device(device) ? ct_error_code() : status;
}

#define RAW_KERNEL(k, field, type)                                                             \
    (!(k) || !(k)->forward || !(k)->backward ? NULL                                            \
                                             : &(RawKernel){.field = (k),                      \
                                                            .dtype = (type),                   \
                                                            .count = (k)->count,               \
                                                            .inputs = EACH ((k)->inputs),      \
                                                            .input_shapes = (k)->input_shapes, \
                                                            .output_shape = (k)->output_shape, \
                                                            .reference = {(k)->reference, (k)->context}})

ct_status ct_gradcheck_f32(const ct_kernel_f32 *kernel, ct_gradcheck_options options,
                           ct_gradcheck_report *report) {
    return check_kernel(RAW_KERNEL(kernel, f32, CT_F32), &options, report);
}

ct_status ct_gradcheck_f64(const ct_kernel_f64 *kernel, ct_gradcheck_options options,
                           ct_gradcheck_report *report) {
    return check_kernel(RAW_KERNEL(kernel, f64, CT_F64), &options, report);
}
