/* Ops that other ops and the engine use, but that are not public. */
#pragma once

#include "autograd/apply.h"

typedef struct {
    ct_function *function;
    void *context;
} Closure;

/* The rule of an op that the engine alone can undo: a copy, a cast or a broadcast. */
void copy_backward(Pullback *p);

/* Applies a row of the pointwise table. */
ct_tensor pointwise(Row row, const ct_tensor *inputs);
/* Evaluates a gradient formula of the table op by op, so that the tape records it. values has one for each
 * Role. */
ct_tensor evaluate_formula(const char *formula, const ct_tensor *values);
/* total += term, which broadcasts to it. */
ct_status add_in_place(Tensor *total, Tensor *term);

/* In one pass over a float tensor. The result has the compute dtype. */
ct_tensor sum_of_squares(ct_tensor x, ct_dims dims, bool keepdim);
ct_tensor wide_mean(ct_tensor x, ct_dims dims);
/* Undoes the broadcasting of `shape` to x's shape. A smaller x is expanded instead. */
ct_tensor sum_to_shape(ct_tensor x, ct_dims shape);

/* Runs a line kernel. The result has the first input's shape, but its lines have this length. */
enum { SAME_LENGTH = -1 };
ct_tensor finish_lines(Call *call, LineKind kind, int dim, ct_dtype dtype, int64_t length);
/* The gradient of softmax's input, from its result y and the gradient of y. */
ct_tensor softmax_pullback(ct_tensor y, ct_tensor grad, int dim);

/* x reversed along dim, as a view. A 0-d x is returned as it is. */
ct_tensor reversed(ct_tensor x, int dim);
/* For each element, the product of the others in the last dim. */
ct_tensor products_of_others(ct_tensor x);

/* These take their device, and the first two their dtype, from `like`. */
ct_tensor scalar_like(ct_tensor value, ct_tensor like);
ct_tensor zeros_view(ct_dims shape, ct_tensor like);
ct_tensor positions_beside(ct_tensor like, int64_t count, ct_dtype dtype); /* 0 to count - 1 */

/* The thread's place in its stream, for code that a recording can follow. */
ct_random_state random_state(void);
void move_random_state(ct_random_state state);

/* index as i64, or NULL if its dtype is not an integer. */
ct_tensor as_index(const char *op, ct_tensor index);
/* ct_gather at positions that a kernel has just found, and that no caller can change. They need no check. */
ct_tensor gather_own(ct_tensor x, int dim, ct_tensor positions);
/* Promotes. A weak scalar counts only if it is of a higher kind than the tensors: a float among integers, or
 * an integer among bools. CT_NO_DTYPE on failure. */
ct_dtype common_dtype(const char *op, Tensor *const *in, int count);
/* Fails if t is a ct_int that the integer dtype cannot hold. */
bool check_weak_fits(const char *op, const Tensor *t, ct_dtype dtype);
/* Fails unless t may be written in place. */
bool check_writable(const char *op, const Tensor *t);

/* a * b + c */
static inline ct_tensor multiply_add(ct_tensor a, ct_tensor b, ct_tensor c) {
    return pointwise(ROW_multiply_add, (ct_tensor[]){a, b, c});
}
/* t in this dtype and this dense layout, which has its shape. It is copied only if need be. */
ct_tensor in_layout(ct_tensor t, ct_dtype dtype, Layout dense);

/* What the thread's autocast makes of a product's dtype, and of a loss's. */
ct_dtype autocast_dtype(ct_dtype dtype);
ct_dtype loss_dtype(ct_dtype dtype);
ct_tensor reduce_losses(const char *op, ct_tensor losses, ct_reduction reduction);
