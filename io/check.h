/* Argument and allocation checks for the code that stands on the public API. */
#pragma once

#include <cotan/cotan.h>
#include <stdlib.h>
#include <string.h>

/* As with tensors, a NULL that comes from an earlier failure keeps that failure's message. */
static inline bool check_object(const char *function, const void *object, const char *what) {
    if (!object && ct_error_code() == CT_OK)
        ct_set_error(CT_ERR_ARGUMENT, "%s: the %s is NULL", function, what);
    return object != NULL;
}

static inline void *check_memory(const char *function, void *memory) {
    if (!memory)
        ct_set_error(CT_ERR_MEMORY, "%s: out of memory", function);
    return memory;
}

static inline bool equal_dims(ct_dims a, ct_dims b) {
    return a.count == b.count && a.count >= 0 && memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at) == 0;
}

/* What t's sums and optimizer states are kept in. */
static inline ct_dtype wide_dtype(ct_tensor t) {
    return ct_dtype_of(t) == CT_F64 ? CT_F64 : CT_F32;
}

#define SHAPE_STRING(t) (ct_dims_text(ct_shape(t)).text)
