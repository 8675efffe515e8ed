/* A KERNEL_MATMUL launch as strided matrix products, with batch dims folded away where the strides allow
 * it. */
#pragma once

#include "kernels/matrix.h"

/* The operands of both plans. */
enum { PRODUCT_C, PRODUCT_A, PRODUCT_B, PRODUCT_ADDEND, PRODUCT_OPERANDS };

/* For each batch, c = addend + the sum over terms of a x b. c has contiguous rows. */
typedef struct {
    int64_t m, n, k;
    Matrix a, b, c, addend;
    bool has_addend;
    Plan batches, terms;
} Product;

/* The operands are not empty, and one of out's last two dims is contiguous. */
void product_plan(Product *product, const Launch *launch);

/* f32 or f64: what the sums of a product in floats run in. */
ct_dtype product_arithmetic(const Launch *launch);

/* Computes c's transpose instead, as b' x a'. */
void transpose_product(Product *product);
