/* A strided 2-D block of any dtype: the unit in which kernels read and write tensors. */
#pragma once

#include "tensor/plan.h"

typedef struct {
    char *data;
    ct_dtype dtype;
    int64_t row_stride, column_stride; /* in elements */
} Matrix;

static inline Matrix dense_matrix(void *data, ct_dtype dtype, int64_t columns) {
    return (Matrix){data, dtype, columns, 1};
}

/* t has two dims. */
static inline Matrix as_matrix(const Tensor *t) {
    return (Matrix){data_of(t), t->dtype, t->axes[0].stride, t->axes[1].stride};
}

static inline Matrix matrix_moved(Matrix m, int64_t elements) {
    m.data += elements * dtype_size(m.dtype);
    return m;
}

static inline Matrix matrix_at(Matrix m, int64_t row, int64_t column) {
    return matrix_moved(m, row * m.row_stride + column * m.column_stride);
}

static inline Matrix transposed(Matrix m) {
    return (Matrix){m.data, m.dtype, m.column_stride, m.row_stride};
}

/* Whether a block of m is already one contiguous run of this dtype. */
static inline bool is_dense(Matrix m, ct_dtype dtype, int64_t rows, int64_t columns) {
    return m.dtype == dtype && (columns == 1 || m.column_stride == 1) &&
           (rows == 1 || m.row_stride == columns);
}
