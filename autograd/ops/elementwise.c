/* The public face of the pointwise table. */
#include "autograd/ops/ops.h"

#define UNARY_OP(name)                    \
    ct_tensor ct_##name(ct_tensor x) {    \
        return pointwise(ROW_##name, &x); \
    }
#define BINARY_OP(name)                                    \
    ct_tensor ct_##name(ct_tensor a, ct_tensor b) {        \
        return pointwise(ROW_##name, (ct_tensor[]){a, b}); \
    }

/* clang-format off */
BINARY_OP(add) BINARY_OP(sub) BINARY_OP(mul) BINARY_OP(div) UNARY_OP(neg) UNARY_OP(square)
UNARY_OP(exp) UNARY_OP(log) UNARY_OP(log1p) UNARY_OP(sqrt) UNARY_OP(tanh) UNARY_OP(relu)
BINARY_OP(eq) BINARY_OP(ne) BINARY_OP(lt) BINARY_OP(le) BINARY_OP(gt) BINARY_OP(ge) UNARY_OP(isnan)
BINARY_OP(logical_and) BINARY_OP(logical_or)
    /* clang-format on */

    ct_tensor ct_where(ct_tensor condition, ct_tensor a, ct_tensor b) {
    return pointwise(ROW_where, (ct_tensor[]){condition, a, b});
}

ct_tensor ct_pow(ct_tensor a, ct_tensor b) {
    const Tensor *base = resolve("pow", a), *exponent = base ? resolve("pow", b) : NULL;
    if (!exponent)
        return NULL;
    if (is_float(base->dtype) && exponent->weak && ct_item(b) == 2)
        return ct_square(a);
    return pointwise(ROW_pow, (ct_tensor[]){a, b});
}
