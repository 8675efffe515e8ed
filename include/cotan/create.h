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
ct_tensor ct_linspace(double first, double last, int64_t count, ct_dtype dtype);
ct_tensor ct_eye(int64_t rows, int64_t columns, ct_dtype dtype);

typedef struct {
    const int64_t *strides; /* in elements, one for each dim; NULL, for row-major */
    /* NULL; called, on any thread, when the last view of the memory is freed. */
    void (*release)(void *context);
    void *context;
} ct_wrap_options;
ct_wrap_options ct_wrap_defaults(void);

/* A CPU tensor over the program's own memory, without a copy. data is aligned to the dtype's size, and
 * outlives every view and tape that uses it. After a failure, release is not called. */
ct_tensor ct_wrap(void *data, ct_dims shape, ct_dtype dtype, ct_wrap_options options);
/* The same over a device's memory. cotan waits for its own work on a GPU before it calls release. */
ct_tensor ct_wrap_on(ct_device device, void *data, ct_dims shape, ct_dtype dtype, ct_wrap_options options);

CT_END_API

#endif
