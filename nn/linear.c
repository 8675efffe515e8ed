#include "io/check.h"

#include <inttypes.h>
#include <math.h>

ct_linear_options ct_linear_defaults(void) {
    return (ct_linear_options){.bias = true, .dtype = CT_F32};
}

static ct_tensor add_member(ct_model *model, const char *layer, const char *member, ct_tensor initial) {
    char *name;
    if (asprintf(&name, "%s.%s", layer, member) < 0)
        return check_memory("model_add_linear", NULL);
    ct_tensor parameter = ct_model_add(model, name, initial);
    free(name);
    return parameter;
}

ct_linear_layer ct_model_add_linear(ct_model *model, const char *name, int64_t in, int64_t out,
                                    ct_linear_options options) {
    const ct_linear_layer failed = {NULL, NULL};
    if (!check_object("model_add_linear", model, "model") || !check_object("model_add_linear", name, "name"))
        return failed;
    if (in < 1 || out < 1) {
        ct_set_error(CT_ERR_SHAPE,
                     "model_add_linear: %s has %" PRId64 " inputs and %" PRId64
                     " outputs; both must be positive",
                     name, in, out);
        return failed;
    }
    CT_SCOPED;
    double bound = 1 / sqrt((double)in);
    /* Stored as [in, out], which the forward product reads without transposing. */
    ct_tensor initial = ct_transpose(ct_uniform(CT_DIMS(in, out), -bound, bound, options.dtype), 0, 1);
    ct_linear_layer layer = {add_member(model, name, "weight", initial), CT_NONE};
    if (layer.weight && options.bias)
        layer.bias = add_member(model, name, "bias", ct_uniform(CT_DIMS(out), -bound, bound, options.dtype));
    return layer.weight && layer.bias ? layer : failed;
}

ct_tensor ct_linear_forward(ct_linear_layer layer, ct_tensor x) {
    return ct_linear(x, layer.weight, layer.bias);
}
