/* Ops with a backward rule of your own. */
#ifndef COTAN_CUSTOM_H
#define COTAN_CUSTOM_H

#include <cotan/types.h>

CT_BEGIN_API

#define CT_MAX_OPERANDS 16

/* forward and backward each run in a scope of their own, and see one of these. */
typedef struct {
    void *context;
    ct_tensor inputs[CT_MAX_OPERANDS];       /* for forward, which runs with gradients off */
    ct_tensor outputs[CT_MAX_OPERANDS];      /* forward sets them */
    ct_tensor saved[CT_MAX_OPERANDS];        /* CT_NONE; forward may set any, for backward to read */
    ct_tensor output_grads[CT_MAX_OPERANDS]; /* for backward; zeros for an unused output, and CT_NONE for an
                                                integer one */
    ct_tensor
        input_grads[CT_MAX_OPERANDS]; /* backward sets those that are wanted; CT_NONE stands for zeros */
    bool wanted[CT_MAX_OPERANDS];
} ct_custom_call;

typedef struct {
    const char *name; /* for errors and drawings; it must outlast the tape, as a literal does */
    int input_count, output_count;
    /* To fail, return what ct_set_error does, or leave a NULL from a failed op. */
    ct_status (*forward)(ct_custom_call *call);
    ct_status (*backward)(ct_custom_call *call);
    /* Or NULL. It is called once, even after a failure, as soon as no tape needs the context. */
    void (*free_context)(void *context);
    /* backward is written in ops, and what it saved are the very handles of inputs and outputs. Without this,
     * a second derivative is an error. */
    bool differentiable_again;
} ct_custom_op;

/* op is copied. The outputs are NULL after a failure. */
CT_MUST_USE ct_status ct_apply(const ct_custom_op *op, void *context, const ct_tensor *inputs,
                               ct_tensor *outputs);

/* The same on row-major buffers in the host's memory. Operands are converted to dtype and back, and on a GPU
 * are moved. */
typedef struct {
    void *context;
    ct_dims input_shapes[CT_MAX_OPERANDS];
    const void *inputs[CT_MAX_OPERANDS];
    void *outputs[CT_MAX_OPERANDS]; /* zeros for forward to write to, and that result for backward to read */
    const void *output_grads[CT_MAX_OPERANDS];
    void *input_grads[CT_MAX_OPERANDS]; /* zeros, for backward to write to */
} ct_raw_call;

typedef struct {
    const char *name;
    int input_count, output_count;
    ct_dtype dtype; /* of all the buffers: a float one */
    ct_dims output_shapes[CT_MAX_OPERANDS];
    ct_status (*forward)(const ct_raw_call *call);
    ct_status (*backward)(const ct_raw_call *call);
    void (*free_context)(void *context);
} ct_raw_op;

/* There are at most CT_MAX_OPERANDS inputs and outputs together. The outputs have op's dtype, and the first
 * input's device. */
CT_MUST_USE ct_status ct_apply_raw(const ct_raw_op *op, void *context, const ct_tensor *inputs,
                                   ct_tensor *outputs);

CT_END_API

#endif
