/* The CPU back end. */
#pragma once

#include "kernels/arguments.h"
#include "tensor/tensor.h"

extern const Backend cpu_backend;

ct_status cpu_copy(const Launch *launch);
ct_status cpu_pointwise(const Launch *launch);
ct_status cpu_matmul(const Launch *launch);
ct_status cpu_reduce(const Launch *launch);
ct_status cpu_lines(const Launch *launch);
ct_status cpu_gather(const Launch *launch);
ct_status cpu_scatter(const Launch *launch);
ct_status cpu_sequence(const Launch *launch);
ct_status cpu_random(const Launch *launch);
ct_status cpu_update(const Launch *launch);
ScalarFormula *const *cpu_scalar_formulas(int row, ct_dtype dtype);

/* Kernels as building blocks for other kernels. */
void cpu_copy_tensor(Tensor *to, Tensor *from);
/* Folds all of t, which is not empty, into *result of the given compute dtype. */
ct_status cpu_fold_all(Tensor *t, Fold fold, ct_dtype dtype, void *result);
/* Fails unless every value of the i64 index is at least 0 and below size. */
ct_status cpu_check_index(const char *op, Tensor *index, int64_t size);
