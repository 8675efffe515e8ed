/* Sorting. The kernel finds positions, and a gather brings the values and carries the gradient. */
#include "autograd/ops/ops.h"

#include <inttypes.h>

static ct_tensor first_positions(const char *name, ct_tensor x, const int64_t *count, int dim,
                                 bool descending) {
    const Op op = {name, KERNEL_LINES};
    Call call;
    if (!call_begin(&call, &op, &x, 1) || !check_dim(name, &dim, call.in[0]->rank))
        return NULL;
    if (count && (*count < (call.in[0]->rank ? 0 : 1) || *count > axis_of(call.in[0], dim).size))
        return FAIL_NULL(CT_ERR_SHAPE, "%s: cannot take %" PRId64 " from dim %d of %s", name, *count, dim,
                         SHAPE_TEXT(call.in[0]));
    return finish_lines(&call, descending ? LINE_ARGSORT_DESCENDING : LINE_ARGSORT, dim, CT_I64,
                        count ? *count : SAME_LENGTH);
}

ct_tensor ct_argsort(ct_tensor x, int dim, bool descending) {
    return first_positions("argsort", x, NULL, dim, descending);
}

ct_tensor ct_sort(ct_tensor x, int dim, bool descending) {
    CT_SCOPED;
    ct_tensor positions = first_positions("sort", x, NULL, dim, descending);
    return positions ? ct_escape(gather_own(x, dim, positions)) : NULL;
}

ct_tensor ct_topk(ct_tensor x, int64_t k, int dim, bool largest, ct_tensor *positions) {
    CT_SCOPED;
    ct_tensor found = first_positions("topk", x, &k, dim, largest),
              values = found ? ct_gather(x, dim, found) : NULL;
    if (positions && !(*positions = values ? ct_escape(found) : NULL))
        return NULL;
    return ct_escape(values);
}
