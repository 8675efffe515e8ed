/* Rearranging elements. A view shares its source's storage, so ct_assign through one changes both. */
#ifndef COTAN_SHAPE_H
#define COTAN_SHAPE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Views where the strides allow it, and copies otherwise. One size may be -1. */
ct_tensor ct_reshape(ct_tensor x, ct_dims shape);
ct_tensor ct_flatten(ct_tensor x, int first_dim, int last_dim); /* both are included */

/* Views. */
ct_tensor ct_expand(ct_tensor x, ct_dims shape); /* -1 keeps a size */
ct_tensor ct_permute(ct_tensor x, ct_dims order);
ct_tensor ct_transpose(ct_tensor x, int dim0, int dim1);
ct_tensor ct_squeeze(ct_tensor x, int dim); /* drops dim if its size is 1 */
ct_tensor ct_unsqueeze(ct_tensor x, int dim);
#define CT_OPEN INT64_MIN /* an omitted slice bound */
/* Python's x[start:stop:step] along dim, negative steps included. */
ct_tensor ct_slice(ct_tensor x, int dim, int64_t start, int64_t stop, int64_t step);
ct_tensor ct_narrow(ct_tensor x, int dim, int64_t start, int64_t length);
ct_tensor ct_select(ct_tensor x, int dim, int64_t index); /* drops dim */
/* The windows along dim. A new last dim runs through each. */
ct_tensor ct_unfold(ct_tensor x, int dim, int64_t size, int64_t step);
/* Drops both dims, and adds a last one. A positive offset lies above the main diagonal. */
ct_tensor ct_diagonal(ct_tensor x, int64_t offset, int dim0, int dim1);

/* These cut dim into views of one size, but for a shorter last one. They return how many they wrote to parts,
 * or -1 on failure. ct_chunk makes at most `chunks`; for ct_split, more than `room` is an error. */
int ct_chunk(ct_tensor x, int chunks, int dim, ct_tensor *parts);
int ct_split(ct_tensor x, int64_t size, int dim, ct_tensor *parts, int room);

/* Copies. */
ct_tensor ct_cat(const ct_tensor *tensors, int count, int dim);   /* dtypes promote */
ct_tensor ct_stack(const ct_tensor *tensors, int count, int dim); /* along a new dim */
ct_tensor ct_flip(ct_tensor x, ct_dims dims);
ct_tensor ct_repeat(ct_tensor x, ct_dims counts); /* tiles x; there may be more counts than dims */
/* Zeros above, or below, the given diagonal of the last two dims. */
ct_tensor ct_tril(ct_tensor x, int64_t diagonal);
ct_tensor ct_triu(ct_tensor x, int64_t diagonal);

typedef enum { CT_PAD_CONSTANT, CT_PAD_REFLECT, CT_PAD_REPLICATE, CT_PAD_CIRCULAR } ct_pad_mode;
typedef struct {
    ct_pad_mode mode; /* CT_PAD_CONSTANT */
    ct_tensor value;  /* a scalar for that mode; CT_NONE, for zero */
} ct_pad_options;
ct_pad_options ct_pad_defaults(void);
/* before and after list amounts for x's last dims, in their order. A negative amount crops. */
ct_tensor ct_pad(ct_tensor x, ct_dims before, ct_dims after, ct_pad_options options);

CT_END_API

#endif
