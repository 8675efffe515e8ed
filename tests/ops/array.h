/* Plain arrays and index arithmetic for the references. They share no code with the library. */
#pragma once

#include <cotan/cotan.h>

typedef long double Real; /* holds every 64-bit integer too */

typedef struct {
    ct_dims shape;
    ct_dtype dtype;
    Real *values;
} Array;

Array array_of(ct_tensor t); /* free its values */
int64_t count_of(ct_dims shape);
ct_dims index_of(ct_dims shape, int64_t position);
Real at(Array array, ct_dims index); /* broadcasts */
/* What an integer dtype keeps of an exact result. */
Real wrapped(Real value, ct_dtype dtype);

/* Edits of a shape or an index. A negative dim counts from the end, and a 0-d one acts as one dim of size
 * 1. */
int64_t size_at(ct_dims shape, int dim);
int64_t place_at(ct_dims index, int dim);
ct_dims with(ct_dims dims, int dim, int64_t value);
ct_dims without(ct_dims dims, int dim);
ct_dims inserted(ct_dims dims, int dim, int64_t value);
ct_dims swapped(ct_dims dims, int dim0, int dim1);
ct_dims broadcast(const Array *arrays, int count);
ct_dims only_if(bool valid, ct_dims shape);

/* Lines, as 1-D arrays that stay valid until the next call. */
Array line(Array array, ct_dims index, int dim);
Array flat(Array array);
Array up_to(Array values, int64_t last);
