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
/* Likewise, but it overwrites. Of several elements for one place the last wins, and only it gets a gradient.
 * source may be a scalar. */
ct_tensor ct_scatter(ct_tensor x, int dim, ct_tensor index, ct_tensor source);
/* A copy of x to whose slices along dim, as a 1-D index lists them, those of source are added. */
ct_tensor ct_index_add(ct_tensor x, int dim, ct_tensor index, ct_tensor source);
/* A copy of x in which ct_slice(x, dim, start, stop, step) is replaced by value, broadcast and cast. */
ct_tensor ct_slice_assign(ct_tensor x, int dim, int64_t start, int64_t stop, int64_t step, ct_tensor value);

/* Adds a last dim of size classes, with a one at each index. */
ct_tensor ct_one_hot(ct_tensor index, int64_t classes, ct_dtype dtype);

CT_END_API

#endif
