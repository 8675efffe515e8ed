/* Gradients. A float result of an op on a variable, or on another such result, is tracked: it carries
 * the tape that leads to it. */
#ifndef COTAN_AUTOGRAD_H
#define COTAN_AUTOGRAD_H

#include <cotan/types.h>
#include <stdio.h>

CT_BEGIN_API

ct_tensor ct_variable(ct_tensor t); /* a new leaf, a copy of t, that collects a gradient */
ct_tensor ct_detach(ct_tensor t);   /* untracked; shares t's storage */
bool ct_is_variable(ct_tensor t);
bool ct_is_tracked(ct_tensor t); /* true of variables too */

/* Adds to the leaves' gradients, and frees the tape. loss has one element. A failure changes no gradient. */
CT_MUST_USE ct_status ct_backward(ct_tensor loss);
ct_tensor ct_grad(ct_tensor leaf); /* CT_NONE where none has arrived; later backwards do not change it */
void ct_zero_grad(ct_tensor leaf); /* drops the gradient */

/* Replaces the gradient with a copy of this one, which has the leaf's shape. */
CT_MUST_USE ct_status ct_set_grad(ct_tensor leaf, ct_tensor gradient);

/* Sets grads[i] to the gradient of sum(output * cotangent) by the tracked tensor inputs[i]: zeros if output
 * does not depend on it, and NULL on failure. It may be a view, of the cotangent or of another gradient. The
 * cotangent of a one-element output may be CT_NONE.
 * Keeps the tape and leaves ct_grad alone. With gradients enabled, grads can be differentiated again. */
CT_MUST_USE ct_status ct_vjp(ct_tensor output, ct_tensor cotangent, const ct_tensor *inputs, int count,
                             ct_tensor *grads);

/* Makes ct_backward add to the ct_grad of an intermediate result, as it does to a leaf's. */
CT_MUST_USE ct_status ct_retain_grad(ct_tensor t);

/* A hook sees t's whole gradient in each backward pass, in a scope of its own. It returns another to take its
 * place, or CT_NONE, or NULL to fail. It lasts as long as t's place on the tape. free_context may be NULL,
 * and is called once, even after a failure. */
typedef ct_tensor ct_hook(ct_tensor gradient, void *context);
CT_MUST_USE ct_status ct_add_hook(ct_tensor t, ct_hook *hook, void *context,
                                  void (*free_context)(void *context));

/* For this thread. While it is on, an op fails with CT_ERR_ARITHMETIC if its forward or backward pass makes a
 * NaN or an infinity that it was not given. That slows every op. Returns the previous setting. */
bool ct_set_debug(bool enabled);

/* For this thread, until the scope closes. Returns the previous setting. */
bool ct_set_grad_enabled(bool enabled);

/* Writes the tape behind output for Graphviz. names[i] labels the node of named[i]; count may be 0. */
ct_status ct_write_dot(FILE *out, ct_tensor output, const ct_tensor *named, const char *const *names,
                       int count);

CT_END_API

#endif
