#include "nn/model.h"

#include <inttypes.h>

ct_conv_layer_options ct_conv_layer_defaults(void) {
    return (ct_conv_layer_options){ct_conv_defaults(), true, CT_F32};
}

static ct_conv_layer add_conv(const char *function, ct_model *model, const char *name, int64_t in,
                              int64_t out, ct_dims size, int axes, bool transposed,
                              ct_conv_layer_options options) {
    ct_conv_layer layer = {NULL, NULL, options.conv, transposed};
    const int64_t groups = options.conv.groups;
    if (!check_layer(function, model, name, in, out))
        return layer;
    if (groups < 1 || in % groups || out % groups || size.count < 1 || size.count > axes || size.at[0] < 1 ||
        size.at[size.count - 1] < 1) {
        ct_set_error(CT_ERR_SHAPE,
                     "%s: %s needs a positive size, not %s, and %" PRId64 " groups must divide %" PRId64
                     " inputs and %" PRId64 " outputs",
                     function, name, ct_dims_text(size).text, groups, in, out);
        return layer;
    }
    CT_SCOPED;
    /* Stored with the taps outermost and the first dim innermost, as the kernels read it. */
    const int64_t first = transposed ? in : out, second = (transposed ? out : in) / groups;
    ct_dims stored = CT_DIMS(axes == 2 ? size.at[0] : 1, size.at[size.count - 1], second, first);
    double fan_in = (double)stored.at[0] * (double)stored.at[1] * (double)second;
    const int64_t fan = fan_in < 0x1p62 ? (int64_t)fan_in : 1;
    ct_tensor initial = ct_permute(within_fan(stored, fan, options.dtype), CT_DIMS(3, 2, 0, 1));
    ct_tensor weight = add_member(model, name, "weight", axes == 2 ? initial : ct_squeeze(initial, 2), false);
    layer.bias = weight && options.bias
                     ? add_member(model, name, "bias", within_fan(CT_DIMS(out), fan, options.dtype), false)
                 : weight ? CT_NONE
                          : NULL;
    layer.weight = layer.bias ? weight : NULL;
    return layer;
}

ct_conv_layer ct_model_add_conv1d(ct_model *model, const char *name, int64_t in, int64_t out, int64_t size,
                                  ct_conv_layer_options options) {
    return add_conv("model_add_conv1d", model, name, in, out, CT_DIMS(size), 1, false, options);
}

ct_conv_layer ct_model_add_conv2d(ct_model *model, const char *name, int64_t in, int64_t out, ct_dims size,
                                  ct_conv_layer_options options) {
    return add_conv("model_add_conv2d", model, name, in, out, size, 2, false, options);
}

ct_conv_layer ct_model_add_conv_transpose2d(ct_model *model, const char *name, int64_t in, int64_t out,
                                            ct_dims size, ct_conv_layer_options options) {
    return add_conv("model_add_conv_transpose2d", model, name, in, out, size, 2, true, options);
}

ct_tensor ct_conv_forward(ct_conv_layer layer, ct_tensor x) {
    if (layer.transposed)
        return ct_conv_transpose2d(x, layer.weight, layer.bias, layer.options);
    return (ct_shape(layer.weight).count == 3 ? ct_conv1d : ct_conv2d)(x, layer.weight, layer.bias,
                                                                       layer.options);
}
