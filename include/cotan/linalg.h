/* Linear algebra on f32 and f64 matrices, [..., rows, columns], differentiable to any order. A matrix that
 * defeats an op is CT_ERR_ARITHMETIC, so on a GPU these wait for the device. A further result may be NULL,
 * for none. */
#ifndef COTAN_LINALG_H
#define COTAN_LINALG_H

#include <cotan/types.h>

CT_BEGIN_API

/* x such that a x = b. b is [..., n, k] and the batch dims broadcast, or it holds vectors: [n], or a's shape
 * without its last dim. */
ct_tensor ct_solve(ct_tensor a, ct_tensor b);

/* The same, reading only a's upper or lower triangle. */
typedef enum {
    CT_LOWER = 1,
    CT_UPPER,
    CT_UNIT_LOWER,
    CT_UNIT_UPPER
} ct_triangle; /* a unit one has ones on its diagonal */
ct_tensor ct_solve_triangular(ct_tensor a, ct_tensor b, ct_triangle triangle);

ct_tensor ct_inverse(ct_tensor a);
ct_tensor ct_det(ct_tensor a);
/* log |det a|. For a singular matrix it is -inf, the sign is 0, and its gradient is an error. */
ct_tensor ct_slogdet(ct_tensor a, ct_tensor *sign);

/* These two read only the lower triangle of a symmetric matrix. Their gradients hold for changes that keep it
 * symmetric. */
ct_tensor ct_cholesky(ct_tensor a);                 /* the lower l, with a = l l' */
ct_tensor ct_eigh(ct_tensor a, ct_tensor *vectors); /* rising eigenvalues, and a column for each */

/* The reduced forms, in which k is the lesser of rows and columns. */
ct_tensor ct_qr(ct_tensor a, ct_tensor *q);                 /* r, [k, columns]; q is [rows, k] */
ct_tensor ct_svd(ct_tensor a, ct_tensor *u, ct_tensor *vt); /* falling s, with a = u diag(s) vt */

CT_END_API

#endif
