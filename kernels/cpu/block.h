/* Reading and writing blocks of any strides and dtype. */
#pragma once

#include "kernels/matrix.h"

/* Copies a block, converting its dtype. The two do not overlap. */
void copy_block(Matrix to, Matrix from, int64_t rows, int64_t columns);

/* The block as one contiguous run of this dtype: in place if it is one, and copied into buffer otherwise. */
static inline const void *dense_block(Matrix m, ct_dtype dtype, int64_t rows, int64_t columns, void *buffer) {
    if (is_dense(m, dtype, rows, columns))
        return m.data;
    copy_block(dense_matrix(buffer, dtype, columns), m, rows, columns);
    return buffer;
}
