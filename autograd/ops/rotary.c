/* Rotary position embedding, made of other ops. */
#include "autograd/ops/fused.h"

#include <math.h>

ct_rotary_options ct_rotary_defaults(void) {
    return (ct_rotary_options){CT_NONE, 10000, false};
}

/* In f64, since a late position times a frequency needs more digits than f32 has. */
static ct_tensor angles_of(ct_tensor x, const ct_rotary_options *options) {
    const int64_t depth = ct_size(x, -1);
    ct_tensor positions = options->positions == CT_NONE
                              ? positions_beside(x, ct_size(x, -2), CT_F64)
                              : ct_cast(ct_to(options->positions, ct_device_of(x)), CT_F64);
    ct_tensor exponents = ct_mul(positions_beside(x, depth / 2, CT_F64),
                                 ct_float(-2 * log(options->base) / (double)max64(depth, 1)));
    return ct_mul(ct_unsqueeze(positions, -1), ct_exp(exponents));
}

ct_tensor ct_rotary_embedding(ct_tensor x, ct_rotary_options options) {
    const char *op = "rotary_embedding";
    CT_SCOPED;
    const ct_dtype dtype = common_float(op, &x, 1), compute = compute_dtype(dtype);
    if (!dtype || (options.positions != CT_NONE && !resolve(op, options.positions)))
        return NULL;
    ct_dims shape = ct_shape(x), pairs = shape, leading = shape;
    if (shape.count < 2 || shape.count == CT_MAX_RANK || shape.at[--leading.count] % 2 != 0)
        return FAIL_NULL(CT_ERR_SHAPE,
                         "%s: x is %s, but must be [..., length, an even depth], with at most 7 dims", op,
                         DIMS_TEXT(shape));
    if (options.positions != CT_NONE && !broadcasts_to(ct_shape(options.positions), leading))
        return FAIL_NULL(CT_ERR_SHAPE, "%s: the positions, %s, do not broadcast to %s", op,
                         DIMS_TEXT(ct_shape(options.positions)), DIMS_TEXT(leading));
    if (!(options.base > 0 && isfinite(options.base)))
        return FAIL_NULL(CT_ERR_ARGUMENT, "%s: the base is %g, but must be positive", op, options.base);

    /* Each element gets its own cosine, and its partner's signed sine. */
    const int pair_dim = options.interleaved ? -1 : -2;
    pairs.at[pairs.count++] = shape.at[leading.count] / 2;
    pairs.at[pairs.count - 2] = pairs.at[pairs.count - 1], pairs.at[pairs.count + pair_dim] = 2;
    ct_tensor angles = angles_of(x, &options), cosines = ct_cast(ct_cos(angles), compute),
              sines = ct_cast(ct_sin(angles), compute);
    ct_tensor own = ct_stack((ct_tensor[]){cosines, cosines}, 2, pair_dim),
              other = ct_stack((ct_tensor[]){ct_neg(sines), sines}, 2, pair_dim);
    ct_tensor split = ct_reshape(ct_cast(x, compute), pairs);
    return ct_escape(ct_cast(
        ct_reshape(multiply_add(reversed(split, pair_dim), other, ct_mul(split, own)), shape), dtype));
}
