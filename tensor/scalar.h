/* 0-d tensors in host memory, whose few nanoseconds add up in numerical code. */
#pragma once

#include "tensor/slab.h"
#include "tensor/tensor.h"

/* tensor_new for no dims. */
static inline Tensor *scalar_new(const Backend *backend, ct_dtype dtype) {
    Storage *storage = storage_header(backend);
    Tensor *t = storage ? slab_take(sizeof *t) : NULL;
    if (!t) {
        if (storage)
            storage_free(storage);
        return NULL;
    }
    *t = (Tensor){.references = 1, .storage = storage, .numel = 1, .dtype = dtype, .row_major = true};
    thread_count_tensors(backend, 1);
    return t;
}

/* Of an f32, f64 or i64 tensor. */
static inline double scalar_value(const Tensor *t) {
    const char *data = t->storage->data;
    if (t->dtype == CT_F64)
        return ((const double *)data)[t->offset];
    return t->dtype == CT_F32 ? (double)((const float *)data)[t->offset]
                              : (double)((const int64_t *)data)[t->offset];
}

/* An f32 or f64 one. NULL with the error set. */
static inline Tensor *scalar_of(const Backend *backend, ct_dtype dtype, double value) {
    Tensor *t = scalar_new(backend, dtype);
    if (t && dtype == CT_F64)
        t->storage->scalar.f64 = value;
    else if (t)
        t->storage->scalar.f32 = (float)value;
    return t;
}
