/* Checking gradients against finite differences. docs/gradcheck.md describes the method. */
#ifndef COTAN_GRADCHECK_H
#define COTAN_GRADCHECK_H

#include <cotan/transforms.h>

CT_BEGIN_API

typedef enum {
    CT_CHECK_AUTO,      /* in full up to 2,000 input elements, and by directions beyond */
    CT_CHECK_FULL,      /* moves every element in turn */
    CT_CHECK_DIRECTIONS /* moves all of an input at once, and narrows a mismatch down to one element */
} ct_check_mode;

#define CT_SUIT_DTYPE (-1.0)
typedef struct {
    int order;          /* 1; 2 also checks the gradient's own gradient */
    ct_check_mode mode; /* CT_CHECK_AUTO */
    int directions;     /* 8: how many random ones, for each input */
    double step;      /* CT_SUIT_DTYPE: the largest step, relative to the element, or to 1 if that is more */
    double tolerance; /* CT_SUIT_DTYPE: the relative error allowed, beyond the differences' own noise */
    uint64_t seed;    /* 0; the thread's random state is left as it was */
} ct_gradcheck_options;
ct_gradcheck_options ct_gradcheck_defaults(void);

typedef struct {
    /* Elements at which the function has a kink or a jump, and the gradient is between the slopes on either
     * side. */
    int64_t kinks;
    /* The rest describes the first wrong gradient. order is 0 if there is none. */
    int order, input; /* in the second order, input number `count` is the output's cotangent */
    ct_dims index;
    double analytic, numeric, error; /* the error is relative */
} ct_gradcheck_report;

/* The checks return CT_OK, CT_ERR_AUTOGRAD for a wrong gradient, or the function's own error. ct_error() then
 * names the input, the index, both values and the error. report may be NULL. */

/* Checks the gradient by each float input. Integers, bools and weak scalars are passed on as they are. */
CT_MUST_USE ct_status ct_gradcheck(ct_function *function, void *context, const ct_tensor *inputs, int count,
                                   ct_gradcheck_options options, ct_gradcheck_report *report);

/* A hand-written forward and backward on row-major buffers. */
#define CT_KERNEL_INPUTS 8
typedef struct {
    int count;
    const float *inputs[CT_KERNEL_INPUTS];
    ct_dims input_shapes[CT_KERNEL_INPUTS], output_shape;
    void (*forward)(const float *const *inputs, float *output, void *context);
    /* input_grads start as zeros. */
    void (*backward)(const float *const *inputs, const float *output_grad, float *const *input_grads,
                     void *context);
    /* If not NULL, both are compared with this function, run in f64, instead of with finite differences. */
    ct_function *reference;
    void *context;
} ct_kernel_f32;

typedef struct {
    int count;
    const double *inputs[CT_KERNEL_INPUTS];
    ct_dims input_shapes[CT_KERNEL_INPUTS], output_shape;
    void (*forward)(const double *const *inputs, double *output, void *context);
    void (*backward)(const double *const *inputs, const double *output_grad, double *const *input_grads,
                     void *context);
    ct_function *reference;
    void *context;
} ct_kernel_f64;

CT_MUST_USE ct_status ct_gradcheck_f32(const ct_kernel_f32 *kernel, ct_gradcheck_options options,
                                       ct_gradcheck_report *report);
CT_MUST_USE ct_status ct_gradcheck_f64(const ct_kernel_f64 *kernel, ct_gradcheck_options options,
                                       ct_gradcheck_report *report);

CT_END_API

#endif
