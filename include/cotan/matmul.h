/* Matrix products. */
#ifndef COTAN_MATMUL_H
#define COTAN_MATMUL_H

#include <cotan/types.h>

CT_BEGIN_API

/* As in NumPy: a 1-D operand is a row on the left or a column on the right, and batch dims broadcast.
 * Integer products are exact. 8-bit operands widen to 16 bits and 16-bit ones to 32, and a sum that the
 * result cannot hold is CT_ERR_ARITHMETIC. f16 and bf16 accumulate in f32. */
ct_tensor ct_matmul(ct_tensor a, ct_tensor b);
/* With a result dtype of your choice. It must be a float if either operand is. */
ct_tensor ct_matmul_as(ct_tensor a, ct_tensor b, ct_dtype result);

/* x times the transpose of weight, plus bias. x is [..., in], weight [out, in], bias [out] or CT_NONE. */
ct_tensor ct_linear(ct_tensor x, ct_tensor weight, ct_tensor bias);

/* NumPy's notation, such as "bij,bjk->bik", with "..." and an implicit output. It takes up to 32 operands,
 * and contracts the pair with the smallest result first. Dtypes follow from ct_sum and ct_matmul. */
ct_tensor ct_einsum(const char *equation, const ct_tensor *operands, int count);

/* Mixed precision, for this thread, until the scope closes. With CT_BF16, ct_matmul, ct_linear, convolutions
 * and attention round their f32 operands to bf16 and give bf16, and losses give f32. Parameters and their
 * gradients stay f32. CT_NO_DTYPE turns it off. */
CT_MUST_USE ct_status ct_set_autocast(ct_dtype dtype);

CT_END_API

#endif
