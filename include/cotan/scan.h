/* Running results and order along one dim. */
#ifndef COTAN_SCAN_H
#define COTAN_SCAN_H

#include <cotan/types.h>

CT_BEGIN_API

/* Integer sums and products are 64-bit. */
ct_tensor ct_cumsum(ct_tensor x, int dim);
ct_tensor ct_cumprod(ct_tensor x, int dim);
/* The values only. Of equal elements, the latest gets the gradient. */
ct_tensor ct_cummin(ct_tensor x, int dim);
ct_tensor ct_cummax(ct_tensor x, int dim);

/* Sorting is stable, and NaN counts as the largest value. Positions are i64. */
ct_tensor ct_sort(ct_tensor x, int dim, bool descending);
ct_tensor ct_argsort(ct_tensor x, int dim, bool descending);
/* The k largest or smallest values, in order. Sets *positions too, unless that is NULL. */
ct_tensor ct_topk(ct_tensor x, int64_t k, int dim, bool largest, ct_tensor *positions);

CT_END_API

#endif
