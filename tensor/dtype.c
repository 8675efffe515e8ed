#include "tensor/dtype.h"

#include "tensor/error.h"

const DtypeFacts dtype_facts[DTYPE_COUNT] = {
    [CT_NO_DTYPE] = {"invalid", 0, 0, 0}, [CT_BOOL] = {"bool", 1, 0, 1},
    [CT_U8] = {"u8", 1, 0, UINT8_MAX},    [CT_I8] = {"i8", 1, INT8_MIN, INT8_MAX},
    [CT_U16] = {"u16", 2, 0, UINT16_MAX}, [CT_I16] = {"i16", 2, INT16_MIN, INT16_MAX},
    [CT_U32] = {"u32", 4, 0, UINT32_MAX}, [CT_I32] = {"i32", 4, INT32_MIN, INT32_MAX},
    [CT_U64] = {"u64", 8, 0, UINT64_MAX}, [CT_I64] = {"i64", 8, INT64_MIN, INT64_MAX},
    [CT_F16] = {"f16", 2, 0, 0},          [CT_BF16] = {"bf16", 2, 0, 0},
    [CT_F32] = {"f32", 4, 0, 0},          [CT_F64] = {"f64", 8, 0, 0},
};

static ct_dtype or_invalid(ct_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? dtype : CT_NO_DTYPE;
}

const char *ct_dtype_name(ct_dtype dtype) {
    return dtype_facts[or_invalid(dtype)].name;
}

size_t ct_dtype_size(ct_dtype dtype) {
    return (size_t)dtype_size(or_invalid(dtype));
}

bool ct_dtype_is_float(ct_dtype dtype) {
    return is_float(or_invalid(dtype));
}

bool check_dtype(const char *op, ct_dtype dtype) {
    /* The dtype of a failed op's result keeps that failure's message, as the result does. */
    if (dtype == CT_NO_DTYPE && ct_error_code() != CT_OK)
        return false;
    return or_invalid(dtype) || FAIL_FALSE(CT_ERR_DTYPE, "%s: %d is not a dtype", op, (int)dtype);
}

static bool covers(ct_dtype wide, ct_dtype narrow) {
    return dtype_facts[wide].min <= dtype_facts[narrow].min &&
           dtype_facts[wide].max >= dtype_facts[narrow].max;
}

ct_dtype promote(const char *op, ct_dtype a, ct_dtype b) {
    ct_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (is_float(high))
        return low == CT_F16 && high == CT_BF16 ? CT_F32 : high;
    for (ct_dtype dtype = high; dtype <= CT_I64; dtype++)
        if (covers(dtype, a) && covers(dtype, b))
            return dtype;
    ct_set_error(CT_ERR_DTYPE, "%s: no dtype holds both %s and %s; convert one with ct_cast", op,
                 ct_dtype_name(a), ct_dtype_name(b));
    return CT_NO_DTYPE;
}
