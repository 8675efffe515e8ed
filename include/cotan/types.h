/* Tensor handles, shapes, dtypes and devices. */
#ifndef COTAN_TYPES_H
#define COTAN_TYPES_H

#include <cotan/error.h>

CT_BEGIN_API

typedef struct ct_tensor_handle *ct_tensor; /* NULL always means "failed" */
#define CT_NONE ((ct_tensor)1)              /* an optional tensor that is absent */

/* A shape or a list of dims: CT_DIMS(2, 3). Negative dims count from the end. */
#define CT_MAX_RANK 8
typedef struct {
    int count;
    int64_t at[CT_MAX_RANK];
} ct_dims;
#ifndef __cplusplus
#define CT_DIMS(...) ((ct_dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define CT_SCALAR ((ct_dims){0})
#else
extern "C++" template <class... T> constexpr ct_dims ct_dims_(T... n) {
    return {sizeof...(n), {static_cast<int64_t>(n)...}};
}
#define CT_DIMS(...) ct_dims_(__VA_ARGS__)
#define CT_SCALAR ct_dims_()
#endif

/* For messages: ct_dims_text(shape).text is "[64,4]", until the end of the enclosing statement. */
typedef struct {
    char text[CT_MAX_RANK * 21 + 3];
} ct_dims_string;
ct_dims_string ct_dims_text(ct_dims dims);

/* In memory, a bool is one byte, and f16 and bf16 are their 16 bits. */
typedef enum {
    CT_NO_DTYPE = 0,
    CT_BOOL,
    CT_U8,
    CT_I8,
    CT_U16,
    CT_I16,
    CT_U32,
    CT_I32,
    CT_U64,
    CT_I64,
    CT_F16,
    CT_BF16,
    CT_F32,
    CT_F64
} ct_dtype;

/* CT_META holds shapes and dtypes only. The values avoid ct_dtype's, so a swap is an error. */
typedef enum { CT_NO_DEVICE = 0, CT_CPU = 64, CT_META, CT_CUDA0 = 128 } ct_device;
#define CT_CUDA(index) ((ct_device)(CT_CUDA0 + (index)))

const char *ct_dtype_name(ct_dtype dtype); /* "f32"; "invalid" for what is not a dtype */
size_t ct_dtype_size(ct_dtype dtype);      /* in bytes; 0 for what is not a dtype */
bool ct_dtype_is_float(ct_dtype dtype);

#define CT_NO_SIZE (-2)
ct_dims ct_shape(ct_tensor t);         /* count is -1 on failure */
ct_dims ct_strides(ct_tensor t);       /* in elements; count is -1 on failure */
int64_t ct_size(ct_tensor t, int dim); /* CT_NO_SIZE on failure */
int64_t ct_numel(ct_tensor t);         /* CT_NO_SIZE on failure */
ct_dtype ct_dtype_of(ct_tensor t);     /* CT_NO_DTYPE on failure */
ct_device ct_device_of(ct_tensor t);   /* CT_NO_DEVICE on failure */

CT_END_API

#endif
