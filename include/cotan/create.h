/* Making tensors, on the thread's current device. */
#ifndef COTAN_CREATE_H
#define COTAN_CREATE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Weak scalars: they adopt the other operand's dtype and device. Alone they count as f64 or i64. */
ct_tensor ct_float(double value);
ct_tensor ct_int(int64_t value);

ct_tensor ct_from_data(const void *data, ct_dims shape, ct_dtype dtype); /* copies row-major data */
ct_tensor ct_empty(ct_dims shape, ct_dtype dtype);                       /* values are unspecified */
ct_tensor ct_zeros(ct_dims shape, ct_dtype dtype);
ct_tensor ct_ones(ct_dims shape, ct_dtype dtype);
ct_tensor ct_full(ct_dims shape, ct_tensor value, ct_dtype dtype); /* value is ct_float(...) or ct_int(...) */

/* These take t's shape, dtype, device and order in memory. */
ct_tensor ct_empty_like(ct_tensor t);
ct_tensor ct_zeros_like(ct_tensor t);
ct_tensor ct_ones_like(ct_tensor t);
ct_tensor ct_full_like(ct_tensor t, ct_tensor value);

ct_tensor ct_arange(int64_t start, int64_t stop, int64_t step, ct_dtype dtype); /* stop is left out */

CT_END_API

#endif
