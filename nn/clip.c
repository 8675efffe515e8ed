/* Gradient clipping. It reads no value, so it does not wait for a GPU. */
#include "nn/model.h"

static bool check_limit(const char *function, const ct_model *model, double limit) {
    if (!(limit >= 0))
        ct_set_error(CT_ERR_ARGUMENT, "%s: the limit is %g, but must be at least 0", function, limit);
    return limit >= 0 && check_object(function, model, "model");
}

ct_tensor ct_clip_grad_norm(const ct_model *model, double max_norm) {
    if (!check_limit("clip_grad_norm", model, max_norm))
        return NULL;
    CT_SCOPED;
    ct_tensor squares = ct_float(0);
    for (int i = 0; i < model->parameter_count; i++) {
        ct_tensor gradient = ct_grad(parameter_entry(model, i)->value);
        if (gradient != CT_NONE)
            squares = ct_add(squares, ct_square(ct_norm(ct_cast(gradient, wide_dtype(gradient)), 2)));
    }
    ct_tensor norm = ct_sqrt(squares);
    ct_tensor factor = ct_clamp_max(ct_div(ct_float(max_norm), ct_add(norm, ct_float(1e-6))), ct_int(1));
    for (int i = 0; factor && i < model->parameter_count; i++) {
        CT_SCOPED;
        ct_tensor gradient = ct_grad(parameter_entry(model, i)->value);
        if (gradient != CT_NONE && ct_assign(gradient, ct_mul(gradient, factor)))
            return NULL;
    }
    return factor ? ct_escape(norm) : NULL;
}

ct_status ct_clip_grad_value(const ct_model *model, double limit) {
    if (!check_limit("clip_grad_value", model, limit))
        return ct_error_code();
    for (int i = 0; i < model->parameter_count; i++) {
        CT_SCOPED;
        ct_tensor gradient = ct_grad(parameter_entry(model, i)->value);
        if (gradient != CT_NONE && ct_assign(gradient, ct_clamp(gradient, ct_float(-limit), ct_float(limit))))
            return ct_error_code();
    }
    return CT_OK;
}
