/* Rearranging elements. A view shares its source's storage, so ct_assign through one changes both. */
#ifndef COTAN_SHAPE_H
#define COTAN_SHAPE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Views where the strides allow it, and copies otherwise. One size may be -1. */
ct_tensor ct_reshape(ct_tensor x, ct_dims shape);

/* Views. */
ct_tensor ct_expand(ct_tensor x, ct_dims shape); /* -1 keeps a size */
ct_tensor ct_permute(ct_tensor x, ct_dims order);
ct_tensor ct_transpose(ct_tensor x, int dim0, int dim1);
ct_tensor ct_squeeze(ct_tensor x, int dim); /* drops dim if its size is 1 */
ct_tensor ct_unsqueeze(ct_tensor x, int dim);
#define CT_OPEN INT64_MIN /* an omitted slice bound */
/* Python's x[start:stop:step] along dim, negative steps included. */
ct_tensor ct_slice(ct_tensor x, int dim, int64_t start, int64_t stop, int64_t step);

/* Copies. */
ct_tensor ct_cat(const ct_tensor *tensors, int count, int dim); /* dtypes promote */

CT_END_API

#endif
