/* Copies that mirror, tile or pad a tensor, made of other ops. */
#include "autograd/ops/ops.h"

#include <inttypes.h>

ct_tensor ct_flip(ct_tensor x, ct_dims dims) {
    const Tensor *t = resolve("flip", x);
    unsigned mask;
    if (!t || !check_dims("flip", dims, t->rank, &mask))
        return NULL;
    CT_SCOPED;
    for (int d = 0; d < t->rank; d++)
        x = mask >> d & 1 ? reversed(x, d) : x;
    return ct_escape(ct_clone(x));
}

/* Tiles one dim. The dims on either side are merged for the moment, so that any rank has room for the
 * copies. */
static ct_tensor repeat_dim(ct_tensor x, int dim, int64_t count) {
    ct_dims shape = ct_shape(x);
    int64_t outer = 1, inner = 1;
    for (int d = 0; d < shape.count; d++)
        *(d < dim ? &outer : &inner) *= shape.at[d];
    ct_tensor copies = ct_expand(ct_reshape(x, CT_DIMS(outer, 1, inner)), CT_DIMS(outer, count, inner));
    if (copies && __builtin_mul_overflow(shape.at[dim], count, &shape.at[dim]))
        return FAIL_NULL(CT_ERR_MEMORY, "repeat: the size of dim %d overflows", dim);
    return ct_reshape(ct_contiguous(copies), shape);
}

ct_tensor ct_repeat(ct_tensor x, ct_dims counts) {
    const Tensor *t = resolve("repeat", x);
    if (!t || !check_shape("repeat", counts))
        return NULL;
    if (counts.count < t->rank)
        return FAIL_NULL(CT_ERR_SHAPE, "repeat: %s needs a count for each dim, not %s", SHAPE_TEXT(t),
                         DIMS_TEXT(counts));
    CT_SCOPED;
    for (int rank = t->rank; rank < counts.count; rank++)
        x = ct_unsqueeze(x, 0);
    bool copied = false;
    for (int d = counts.count - 1; x && d >= 0; d--) {
        x = counts.at[d] == 1 ? x : repeat_dim(x, d, counts.at[d]);
        copied |= counts.at[d] != 1;
    }
    return ct_escape(copied ? x : ct_clone(x));
}

ct_pad_options ct_pad_defaults(void) {
    return (ct_pad_options){.mode = CT_PAD_CONSTANT, .value = CT_NONE};
}

/* The elements that go before x along dim, or after it. */
static ct_tensor margin(ct_tensor x, int dim, int64_t amount, bool after, ct_pad_options options) {
    ct_dims shape = ct_shape(x);
    int64_t size = shape.at[dim];
    shape.at[dim] = amount;
    if (options.mode == CT_PAD_CONSTANT)
        return ct_expand(options.value, shape);
    if (size == 0 || (options.mode != CT_PAD_REPLICATE && amount > size - (options.mode == CT_PAD_REFLECT)))
        return FAIL_NULL(CT_ERR_SHAPE,
                         "pad: dim %d has %" PRId64 " elements, too few to pad it by %" PRId64
                         " in this mode",
                         dim, size, amount);
    if (options.mode == CT_PAD_REPLICATE)
        return ct_expand(ct_narrow(x, dim, after ? -1 : 0, 1), shape);
    if (options.mode == CT_PAD_REFLECT)
        return reversed(ct_narrow(x, dim, after ? size - 1 - amount : 1, amount), dim);
    return ct_narrow(x, dim, after ? 0 : size - amount, amount);
}

static ct_tensor pad_dim(ct_tensor x, int dim, int64_t before, int64_t after, ct_pad_options options) {
    int64_t size = ct_size(x, dim), first = -max64(min64(before, 0), -size - 1),
            end = size + max64(min64(after, 0), -size - 1);
    if (first > end)
        return FAIL_NULL(CT_ERR_SHAPE, "pad: cannot crop more than the %" PRId64 " elements of dim %d", size,
                         dim);
    ct_tensor parts[3];
    int count = 0;
    if (before > 0)
        parts[count++] = margin(x, dim, before, false, options);
    parts[count++] = end - first < size ? ct_narrow(x, dim, first, end - first) : x;
    if (after > 0)
        parts[count++] = margin(x, dim, after, true, options);
    return ct_cat(parts, count, dim);
}

ct_tensor ct_pad(ct_tensor x, ct_dims before, ct_dims after, ct_pad_options options) {
    const Tensor *t = resolve("pad", x);
    if (!t)
        return NULL;
    if (before.count != after.count || before.count < 0 || before.count > t->rank)
        return FAIL_NULL(CT_ERR_SHAPE, "pad: %s and %s must list equally many of the dims of %s",
                         DIMS_TEXT(before), DIMS_TEXT(after), SHAPE_TEXT(t));
    if ((unsigned)options.mode > CT_PAD_CIRCULAR)
        return FAIL_NULL(CT_ERR_ARGUMENT, "pad: %d is not a mode", (int)options.mode);
    CT_SCOPED;
    ct_tensor value = options.value == CT_NONE ? ct_int(0) : options.value, padded = x;
    const Tensor *scalar = resolve("pad", value);
    if (!scalar || !check_weak_fits("pad", scalar, t->dtype))
        return NULL;
    if (scalar->rank != 0)
        return FAIL_NULL(CT_ERR_SHAPE, "pad: the value must be a scalar, not %s", SHAPE_TEXT(scalar));
    options.value = scalar_like(value, x);
    for (int i = before.count - 1; padded && i >= 0; i--)
        if (before.at[i] || after.at[i])
            padded = pad_dim(padded, t->rank - before.count + i, before.at[i], after.at[i], options);
    return ct_escape(padded == x ? ct_clone(x) : padded);
}
