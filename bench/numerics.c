/* Factorizations with their gradients, Jacobians and Hessians, for numerics.py, which has the same in
 * PyTorch. */
#include "valley.h"

#include <cotan/cotan.h>
#include <string.h>

typedef struct {
    const char *name;
    ct_tensor x, data;
} Case;

static bool is(const Case *c, const char *name) {
    return strcmp(c->name, name) == 0;
}

static ct_tensor weighted(const Case *c, ct_tensor t) {
    return ct_sum(ct_mul(t, c->data));
}

static ct_tensor function(const ct_tensor *x, void *context) {
    const Case *c = context;
    ct_tensor left = NULL, right = NULL;
    if (is(c, "solve"))
        return ct_sum(ct_solve(*x, ct_narrow(c->data, -1, 0, 1)));
    if (is(c, "solve_triangular"))
        return ct_sum(ct_solve_triangular(*x, c->data, CT_LOWER));
    if (is(c, "inverse") || is(c, "cholesky"))
        return weighted(c, is(c, "inverse") ? ct_inverse(*x) : ct_cholesky(*x));
    if (is(c, "slogdet"))
        return ct_sum(ct_slogdet(*x, NULL));
    if (is(c, "qr") || is(c, "eigh") || is(c, "svd")) {
        ct_tensor rest = is(c, "qr")     ? ct_qr(*x, &left)
                         : is(c, "eigh") ? ct_eigh(*x, &left)
                                         : ct_svd(*x, &left, &right);
        return ct_add(ct_sum(rest),
                      weighted(c, right ? ct_mul(ct_square(left), ct_square(right)) : ct_square(left)));
    }
    if (is(c, "hessian_valley"))
        return valley(*x);
    if (is(c, "jacobian_fit"))
        return ct_mul(ct_select(*x, 0, 0),
                      ct_sin(ct_add(ct_mul(ct_select(*x, 0, 1), c->data), ct_select(*x, 0, 2))));
    ct_tensor mixed = ct_matmul(c->data, *x);
    return is(c, "jacobian_layer") ? ct_tanh(mixed) : ct_sum(ct_softplus(mixed));
}

ct_tensor derivative_of(const char *name, ct_tensor x, ct_tensor data);
ct_tensor derivative_of(const char *name, ct_tensor x, ct_tensor data) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    return ct_escape((strstr(name, "hessian")    ? ct_hessian
                      : strstr(name, "jacobian") ? ct_jacobian
                                                 : ct_gradient)(function, &(Case){name, x, data}, x));
}
