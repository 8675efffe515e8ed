#include "nn/model.h"

ct_linear_options ct_linear_defaults(void) {
    return (ct_linear_options){.bias = true, .dtype = CT_F32};
}

ct_linear_layer ct_model_add_linear(ct_model *model, const char *name, int64_t in, int64_t out,
                                    ct_linear_options options) {
    const ct_linear_layer failed = {NULL, NULL};
    if (!check_layer("model_add_linear", model, name, in, out))
        return failed;
    CT_SCOPED;
    ct_linear_layer layer = {
        add_member(model, name, "weight", dense_weight(in, out, in, options.dtype), false), CT_NONE};
    if (layer.weight && options.bias)
        layer.bias = add_member(model, name, "bias", within_fan(CT_DIMS(out), in, options.dtype), false);
    return layer.weight && layer.bias ? layer : failed;
}

ct_tensor ct_linear_forward(ct_linear_layer layer, ct_tensor x) {
    return ct_linear(x, layer.weight, layer.bias);
}
