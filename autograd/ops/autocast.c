/* Mixed precision: products run in a half type, and losses come out in f32. */
#include "autograd/ops/ops.h"
#include "tensor/thread.h"

ct_status ct_set_autocast(ct_dtype dtype) {
    if (dtype != CT_NO_DTYPE && dtype != CT_BF16)
        return FAIL(CT_ERR_DTYPE, "set_autocast: takes CT_BF16 or CT_NO_DTYPE, not %s", ct_dtype_name(dtype));
    this_thread.autocast = dtype;
    return CT_OK;
}

ct_dtype autocast_dtype(ct_dtype dtype) {
    return this_thread.autocast && is_float(dtype) && dtype != CT_F64 ? this_thread.autocast : dtype;
}

ct_dtype loss_dtype(ct_dtype dtype) {
    return this_thread.autocast && is_float(dtype) ? compute_dtype(dtype) : dtype;
}
