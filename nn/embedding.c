#include "nn/model.h"

ct_embedding_options ct_embedding_defaults(void) {
    return (ct_embedding_options){CT_NO_PADDING, CT_F32};
}

ct_embedding_layer ct_model_add_embedding(ct_model *model, const char *name, int64_t count, int64_t width,
                                          ct_embedding_options options) {
    ct_embedding_layer layer = {NULL, options.padding_index};
    if (!check_layer("model_add_embedding", model, name, count, width))
        return layer;
    if (options.padding_index < CT_NO_PADDING || options.padding_index >= count) {
        ct_set_error(CT_ERR_INDEX, "model_add_embedding: the padding index is not one of the rows");
        return layer;
    }
    CT_SCOPED;
    ct_tensor initial = ct_randn(CT_DIMS(count, width), options.dtype);
    if (options.padding_index == CT_NO_PADDING ||
        ct_assign(ct_select(initial, 0, options.padding_index), ct_int(0)) == CT_OK)
        layer.weight = add_member(model, name, "weight", initial, false);
    return layer;
}

ct_tensor ct_embedding_forward(ct_embedding_layer layer, ct_tensor index) {
    return ct_embedding(index, layer.weight, layer.padding_index);
}
