/* Facts about dtypes, and the promotion rule. */
#pragma once

#include <cotan/types.h>

enum { DTYPE_COUNT = CT_F64 + 1 };

typedef struct {
    const char *name;
    int size;
    int64_t min;  /* of an integer dtype */
    uint64_t max; /* likewise */
} DtypeFacts;

extern const DtypeFacts dtype_facts[DTYPE_COUNT];

static inline int64_t dtype_size(ct_dtype dtype) {
    return dtype_facts[dtype].size;
}

static inline bool is_half(ct_dtype dtype) {
    return dtype == CT_F16 || dtype == CT_BF16;
}

static inline bool is_float(ct_dtype dtype) {
    return dtype >= CT_F16;
}

static inline bool is_integer(ct_dtype dtype) {
    return dtype >= CT_U8 && dtype <= CT_I64;
}

static inline bool is_signed_integer(ct_dtype dtype) {
    return dtype_facts[dtype].min < 0;
}

/* Kernels do their arithmetic in f32, f64, i64 or u64. */
static inline ct_dtype compute_dtype(ct_dtype dtype) {
    if (dtype == CT_F64 || dtype == CT_U64)
        return dtype;
    return is_float(dtype) ? CT_F32 : CT_I64;
}

/* Of a function that makes fractions. */
static inline ct_dtype float_dtype(ct_dtype dtype) {
    return is_float(dtype) ? dtype : CT_F32;
}

/* Of a sum or a product. */
static inline ct_dtype total_dtype(ct_dtype dtype) {
    return is_float(dtype) ? dtype : compute_dtype(dtype);
}

static inline ct_dtype mean_dtype(ct_dtype dtype) {
    return is_float(dtype) ? dtype : CT_F64;
}

static inline bool dtype_holds(ct_dtype dtype, int64_t value) {
    return value < 0 ? value >= dtype_facts[dtype].min : (uint64_t)value <= dtype_facts[dtype].max;
}

/* These fail with an error that names op. */
bool check_dtype(const char *op, ct_dtype dtype);
ct_dtype promote(const char *op, ct_dtype a, ct_dtype b); /* CT_NO_DTYPE on failure */
