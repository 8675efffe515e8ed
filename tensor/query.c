/* The public accessors of a tensor's description. */
#include "tensor/handle.h"

ct_dims ct_shape(ct_tensor t) {
    const Tensor *x = resolve("shape", t);
    return x ? shape_of(x) : (ct_dims){.count = -1};
}

ct_dims ct_strides(ct_tensor t) {
    const Tensor *x = resolve("strides", t);
    ct_dims strides = {.count = x ? x->rank : -1};
    for (int d = 0; d < strides.count; d++)
        strides.at[d] = x->axes[d].stride;
    return strides;
}

int64_t ct_size(ct_tensor t, int dim) {
    const Tensor *x = resolve("size", t);
    return x && check_dim("size", &dim, x->rank) ? axis_of(x, dim).size : CT_NO_SIZE;
}

int64_t ct_numel(ct_tensor t) {
    const Tensor *x = resolve("numel", t);
    return x ? x->numel : CT_NO_SIZE;
}

ct_dtype ct_dtype_of(ct_tensor t) {
    const Tensor *x = resolve("dtype_of", t);
    return x ? x->dtype : CT_NO_DTYPE;
}

ct_device ct_device_of(ct_tensor t) {
    const Tensor *x = resolve("device_of", t);
    return x ? backend_of(x)->device : CT_NO_DEVICE;
}
