/* Copies: between tensors, dtypes and devices, and out to the program. */
#ifndef COTAN_COPY_H
#define COTAN_COPY_H

#include <cotan/types.h>

CT_BEGIN_API

/* Row-major, converted to dtype. count must be the number of elements. */
CT_MUST_USE ct_status ct_read(ct_tensor t, void *out, int64_t count, ct_dtype dtype);
double ct_item(ct_tensor t); /* the only element; NaN on failure */
/* The only element, exactly. A fraction, or a value beyond i64, is CT_ERR_ARITHMETIC. */
CT_MUST_USE ct_status ct_item_int(ct_tensor t, int64_t *out);

/* The first element of a CPU tensor; ct_strides leads to the others. It is valid while t is. The tape does
 * not notice writes through it. */
void *ct_data(ct_tensor t);
/* The same on any device. For a GPU it is a device pointer, whose values are ready after ct_synchronize. */
void *ct_device_data(ct_tensor t);

/* Writes in place, with broadcasting and casting. With gradients enabled it refuses tracked tensors, unless
 * the destination is a variable. A backward that needs the old values then fails. */
CT_MUST_USE ct_status ct_assign(ct_tensor destination, ct_tensor source);

/* These share t's storage when there is nothing to change. */
ct_tensor ct_cast(ct_tensor t, ct_dtype dtype); /* floats saturate into integers, and NaN gives 0 */
ct_tensor ct_to(ct_tensor t, ct_device device);
ct_tensor ct_contiguous(ct_tensor t); /* row-major */

ct_tensor ct_clone(ct_tensor t); /* always new storage, in t's order in memory */

CT_END_API

#endif
