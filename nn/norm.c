#include "nn/model.h"

#include <float.h>

ct_norm_options ct_norm_defaults(void) {
    return (ct_norm_options){CT_USUAL_EPSILON, 0.1, true, CT_F32};
}

static ct_norm_layer add_norm(const char *function, ct_norm_layer layer, ct_model *model, const char *name,
                              ct_norm_options options) {
    const ct_norm_layer failed = {layer.kind};
    if (!check_layer(function, model, name, layer.size, layer.size))
        return failed;
    CT_SCOPED;
    const double usual = layer.kind != CT_RMS_NORM ? 1e-5
                         : options.dtype == CT_F64 ? DBL_EPSILON
                                                   : (double)FLT_EPSILON;
    layer.epsilon = options.epsilon == CT_USUAL_EPSILON ? usual : options.epsilon,
    layer.momentum = options.momentum;
    layer.model = model;
    ct_tensor ones = ct_ones(CT_DIMS(layer.size), options.dtype), zeros = ct_zeros_like(ones);
    const bool keeps_statistics = layer.kind == CT_BATCH_NORM;
    const struct {
        const char *name;
        ct_tensor *handle, initial;
        bool is_there, is_buffer;
    } members[] = {
        {"weight", &layer.weight, ones, options.affine},
        {"bias", &layer.bias, zeros, options.affine && layer.kind != CT_RMS_NORM},
        {"running_mean", &layer.running_mean, zeros, keeps_statistics, true},
        {"running_var", &layer.running_var, ones, keeps_statistics, true},
        {"num_batches_tracked", &layer.num_batches_tracked, ct_zeros(CT_SCALAR, CT_I64), keeps_statistics,
         true},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (!(*members[i].handle = members[i].is_there ? add_member(model, name, members[i].name,
                                                                    members[i].initial, members[i].is_buffer)
                                                       : CT_NONE))
            return failed;
    return layer;
}

ct_norm_layer ct_model_add_layer_norm(ct_model *model, const char *name, int64_t size,
                                      ct_norm_options options) {
    return add_norm("model_add_layer_norm", (ct_norm_layer){CT_LAYER_NORM, .size = size}, model, name,
                    options);
}

ct_norm_layer ct_model_add_rms_norm(ct_model *model, const char *name, int64_t size,
                                    ct_norm_options options) {
    return add_norm("model_add_rms_norm", (ct_norm_layer){CT_RMS_NORM, .size = size}, model, name, options);
}

ct_norm_layer ct_model_add_batch_norm(ct_model *model, const char *name, int64_t channels,
                                      ct_norm_options options) {
    return add_norm("model_add_batch_norm", (ct_norm_layer){CT_BATCH_NORM, .size = channels}, model, name,
                    options);
}

ct_tensor ct_norm_forward(ct_norm_layer layer, ct_tensor x) {
    if (layer.kind == CT_LAYER_NORM)
        return ct_layer_norm(x, CT_DIMS(layer.size), layer.weight, layer.bias, layer.epsilon);
    if (layer.kind == CT_RMS_NORM)
        return ct_rms_norm(x, CT_DIMS(layer.size), layer.weight, layer.epsilon);
    CT_SCOPED;
    const bool training = ct_model_is_training(layer.model);
    ct_tensor y =
        ct_batch_norm(x, (ct_batch_norm_options){layer.weight, layer.bias, layer.running_mean,
                                                 layer.running_var, training, layer.momentum, layer.epsilon});
    return y && training && ct_assign(layer.num_batches_tracked, ct_add(layer.num_batches_tracked, ct_int(1)))
               ? NULL
               : ct_escape(y);
}
