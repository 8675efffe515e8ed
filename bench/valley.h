/* Rosenbrock's function of a vector. */
#pragma once

#include <cotan/cotan.h>

static inline ct_tensor valley(ct_tensor x) {
    ct_tensor head = ct_slice(x, 0, 0, -1, 1), rise = ct_sub(ct_slice(x, 0, 1, CT_OPEN, 1), ct_square(head));
    return ct_sum(ct_add(ct_mul(ct_square(rise), ct_int(100)), ct_square(ct_sub(head, ct_int(1)))));
}
