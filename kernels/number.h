/* The conversion of one element between any two dtypes. The includer provides INLINE, and passes constant
 * dtypes. */
#pragma once

#include "kernels/half.h"
#include "tensor/dtype.h"

/* Only the field for its dtype is ever used, and the compiler drops the others. */
typedef struct {
    int64_t integer; /* holds a u64's bits too */
    float f32;
    double f64;
} Number;

INLINE Number read_number(const void *from, int64_t i, ct_dtype dtype) {
    Number x = {0};
    switch (dtype) {
    case CT_BOOL: x.integer = ((const uint8_t *)from)[i] != 0; break;
    case CT_U8: x.integer = ((const uint8_t *)from)[i]; break;
    case CT_I8: x.integer = (int64_t)((const int8_t *)from)[i]; break;
    case CT_U16: x.integer = ((const uint16_t *)from)[i]; break;
    case CT_I16: x.integer = ((const int16_t *)from)[i]; break;
    case CT_U32: x.integer = ((const uint32_t *)from)[i]; break;
    case CT_I32: x.integer = ((const int32_t *)from)[i]; break;
    case CT_F16: x.f32 = f32_from_f16(((const uint16_t *)from)[i]); break;
    case CT_BF16: x.f32 = f32_from_bf16(((const uint16_t *)from)[i]); break;
    case CT_F32: x.f32 = ((const float *)from)[i]; break;
    case CT_F64: x.f64 = ((const double *)from)[i]; break;
    default: x.integer = ((const int64_t *)from)[i]; break;
    }
    return x;
}

/* AVX2 converts 32-bit integers in vectors, but not 64-bit ones. */
INLINE bool fits_i32(ct_dtype dtype) {
    return dtype < CT_U32 || dtype == CT_I32;
}

INLINE double as_f64(Number x, ct_dtype dtype) {
    if (is_float(dtype))
        return dtype == CT_F64 ? x.f64 : (double)x.f32;
    return fits_i32(dtype)   ? (double)(int32_t)x.integer
           : dtype == CT_U64 ? (double)(uint64_t)x.integer
                             : (double)x.integer;
}

INLINE float as_f32(Number x, ct_dtype dtype) {
    if (is_float(dtype))
        return dtype == CT_F64 ? (float)x.f64 : x.f32;
    return fits_i32(dtype)   ? (float)(int32_t)x.integer
           : dtype == CT_U64 ? (float)(uint64_t)x.integer
                             : (float)x.integer;
}

/* Integers wrap when they are stored. Floats saturate here, and NaN gives 0. */
INLINE int64_t as_integer(Number x, ct_dtype dtype, int64_t min, uint64_t max) {
    if (!is_float(dtype))
        return x.integer;
    double value = as_f64(x, dtype);
    value = value != value ? 0 : value < (double)min ? (double)min : value;
    if (max <= INT32_MAX)
        return (int32_t)(value > (double)max ? (double)max : value);
    return value >= (double)max ? (int64_t)max
           : max == UINT64_MAX  ? (int64_t)(uint64_t)value
                                : (int64_t)value;
}

INLINE bool as_bool(Number x, ct_dtype dtype) {
    return dtype == CT_F64 ? x.f64 != 0 : is_float(dtype) ? x.f32 != 0 : x.integer != 0;
}

INLINE void write_number(void *to, int64_t i, ct_dtype dtype, Number x, ct_dtype from) {
    switch (dtype) {
    case CT_BOOL: ((uint8_t *)to)[i] = as_bool(x, from); break;
    case CT_U8: ((uint8_t *)to)[i] = (uint8_t)as_integer(x, from, 0, UINT8_MAX); break;
    case CT_I8: ((int8_t *)to)[i] = (int8_t)as_integer(x, from, INT8_MIN, INT8_MAX); break;
    case CT_U16: ((uint16_t *)to)[i] = (uint16_t)as_integer(x, from, 0, UINT16_MAX); break;
    case CT_I16: ((int16_t *)to)[i] = (int16_t)as_integer(x, from, INT16_MIN, INT16_MAX); break;
    case CT_U32: ((uint32_t *)to)[i] = (uint32_t)as_integer(x, from, 0, UINT32_MAX); break;
    case CT_I32: ((int32_t *)to)[i] = (int32_t)as_integer(x, from, INT32_MIN, INT32_MAX); break;
    case CT_U64: ((int64_t *)to)[i] = as_integer(x, from, 0, UINT64_MAX); break;
    case CT_I64: ((int64_t *)to)[i] = as_integer(x, from, INT64_MIN, INT64_MAX); break;
    case CT_F16: ((uint16_t *)to)[i] = f16_from_f32(as_f32(x, from)); break;
    case CT_BF16: ((uint16_t *)to)[i] = bf16_from_f32(as_f32(x, from)); break;
    case CT_F32: ((float *)to)[i] = as_f32(x, from); break;
    default: ((double *)to)[i] = as_f64(x, from); break;
    }
}
