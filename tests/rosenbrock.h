/* The valley whose minimum is at all ones. */
#pragma once

#include "support.h"

static inline ct_tensor rosenbrock_residuals(const ct_tensor *x, void *context) {
    ct_tensor head = ct_slice(*x, 0, 0, -1, 1), tail = ct_slice(*x, 0, 1, CT_OPEN, 1);
    return ct_cat((ct_tensor[]){ct_mul(ct_sub(tail, ct_square(head)), ct_int(10)), ct_sub(head, ct_int(1))},
                  2, 0);
}

static inline ct_tensor rosenbrock(const ct_tensor *x, void *context) {
    return ct_sum(ct_square(rosenbrock_residuals(x, context)));
}

static inline void assert_all_ones(const double *x, int64_t n) {
    ct_assert_close(ct_from_data(x, CT_DIMS(n), CT_F64), ct_ones(CT_DIMS(n), CT_F64), 0, 1e-4);
}
