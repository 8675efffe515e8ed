/* Float matrix products, and exact integer ones. */
#pragma once

#include "kernels/product.h"

/* Into how many partial results a product with a long inner dim and a small result is best split. */
int64_t gemm_splits(const Product *product);

/* c has a compute dtype, to which a and b are converted. Split i's partial result goes split_stride * i
 * elements after c. */
ct_status gemm(const Product *product, int64_t splits, int64_t split_stride);

/* Sums in 128 bits. Sets *overflow if c's integer dtype cannot hold a result. */
void gemm_exact(const Product *product, bool *overflow);
