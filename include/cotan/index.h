/* Picking and placing elements by position. An index has any integer dtype, and each of its values lies
 * between 0 and the dim's size - 1; another is CT_ERR_INDEX. */
#ifndef COTAN_INDEX_H
#define COTAN_INDEX_H

#include <cotan/types.h>

CT_BEGIN_API

/* The slices of x along dim that a 1-D index lists. */
ct_tensor ct_index_select(ct_tensor x, int dim, ct_tensor index);
/* For dim 1, result[i][j] = x[i][index[i][j]]. index has x's rank, and is no larger in the other dims. */
ct_tensor ct_gather(ct_tensor x, int dim, ct_tensor index);
/* A copy of x in which, for dim 1, result[i][index[i][j]] += source[i][j]. */
ct_tensor ct_scatter_add(ct_tensor x, int dim, ct_tensor index, ct_tensor source);

CT_END_API

#endif
