/* The CPU back end. */
#pragma once

#include "kernels/layers.h"
#include "tensor/tensor.h"

extern const Backend cpu_backend;

ct_status cpu_copy(const Launch *launch);
ct_status cpu_pointwise(const Launch *launch);
ct_status cpu_matmul(const Launch *launch);
ct_status cpu_reduce(const Launch *launch);
ct_status cpu_lines(const Launch *launch);
ct_status cpu_gather(const Launch *launch);
ct_status cpu_scatter(const Launch *launch);
ct_status cpu_add_half_rows(const Launch *launch);
ct_status cpu_triangle(const Launch *launch);
ct_status cpu_sequence(const Launch *launch);
ct_status cpu_random(const Launch *launch);
ct_status cpu_update(const Launch *launch);
ct_status cpu_convolution(const Launch *launch);
ct_status cpu_norm(const Launch *launch);
ct_status cpu_factor(const Launch *launch);
ct_status cpu_generated(const Launch *launch);
extern const Compiler cpu_compiler;

/* The other layers' kernels take f32 and f64 alone. cpu_widened gives them f32 copies of any other floats. */
ct_status cpu_pool(const Launch *launch);
ct_status cpu_attention(const Launch *launch);
ct_status cpu_recurrent(const Launch *launch);
ct_status cpu_widened(const Launch *launch, ct_status (*kernel)(const Launch *launch));
ScalarFormula *const *cpu_scalar_formulas(int row, ct_dtype dtype);

/* Kernels as building blocks for other kernels. */
void cpu_copy_tensor(Tensor *to, Tensor *from);
/* out = the sum of partials over its first dim. */
ct_status cpu_add_partials(Tensor *out, Tensor *partials);
/* Folds all of t, which is not empty, into *result of the given compute dtype. */
ct_status cpu_fold_all(Tensor *t, Fold fold, ct_dtype dtype, void *result);
/* Fails unless every value of the i64 index is at least 0 and below size. */
ct_status cpu_check_index(const char *op, Tensor *index, int64_t size);
