/* What the layers' constructors share. */
#include "nn/model.h"

#include <inttypes.h>
#include <math.h>

ct_tensor add_member(ct_model *model, const char *layer, const char *member, ct_tensor initial,
                     bool is_buffer) {
    char *name;
    if (asprintf(&name, "%s%s%s", layer, *layer ? "." : "", member) < 0)
        return check_memory("model_add", NULL);
    ct_tensor added = (is_buffer ? ct_model_add_buffer : ct_model_add)(model, name, initial);
    free(name);
    return added;
}

bool check_layer(const char *function, const ct_model *model, const char *name, int64_t in, int64_t out) {
    if (!check_object(function, model, "model") || !check_object(function, name, "name"))
        return false;
    if (in < 1 || out < 1 || in > INT64_MAX / 16 || out > INT64_MAX / 16)
        ct_set_error(CT_ERR_SHAPE,
                     "%s: %s has %" PRId64 " inputs and %" PRId64
                     " outputs; both must be positive, and fit in memory",
                     function, name, in, out);
    return in >= 1 && out >= 1 && in <= INT64_MAX / 16 && out <= INT64_MAX / 16;
}

ct_tensor within_fan(ct_dims shape, int64_t fan_in, ct_dtype dtype) {
    double bound = 1 / sqrt((double)fan_in);
    return ct_uniform(shape, -bound, bound, dtype);
}

ct_tensor dense_weight(int64_t in, int64_t out, int64_t fan_in, ct_dtype dtype) {
    return ct_transpose(within_fan(CT_DIMS(in, out), fan_in, dtype), 0, 1);
}
