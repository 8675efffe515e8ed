/* A small classifier with its optimizer and data, for the tests that need a real training step. */
#pragma once

#include "support.h"

typedef struct {
    ct_model *model;
    ct_linear_layer layers[3];
    ct_optimizer *optimizer;
    ct_batches *batches;
} Network;

static inline Network network_new(int64_t batch, int64_t inputs, int64_t hidden) {
    CT_SCOPED;
    ct_seed(7);
    Network net = {.model = ct_model_new()};
    net.layers[0] = ct_model_add_linear(net.model, "fc1", inputs, hidden, ct_linear_defaults());
    net.layers[1] = ct_model_add_linear(net.model, "fc2", hidden, hidden, ct_linear_defaults());
    net.layers[2] = ct_model_add_linear(net.model, "fc3", hidden, 10, ct_linear_defaults());
    net.optimizer = ct_adamw(net.model, ct_adamw_defaults());
    ct_tensor x = ct_randn(CT_DIMS(3 * batch, inputs), CT_F32),
              labels = ct_argmax(ct_narrow(x, 1, 0, 10), 1, false);
    net.batches =
        ct_batches_new((ct_tensor[]){x, labels}, 2, (ct_batch_options){.size = batch, .shuffle = true});
    return net;
}

/* Returns the loss, or NULL on failure. */
static inline ct_tensor network_step(const Network *net) {
    CT_SCOPED;
    ct_tensor batch[2];
    if (ct_batches_next(net->batches, batch))
        return NULL;
    ct_tensor hidden =
        ct_tanh(ct_linear_forward(net->layers[1], ct_relu(ct_linear_forward(net->layers[0], batch[0]))));
    ct_tensor loss = ct_cross_entropy(ct_linear_forward(net->layers[2], hidden), batch[1]);
    return ct_backward(loss) || ct_optimizer_step(net->optimizer) ? NULL : ct_escape(ct_detach(loss));
}

/* Returns all the parameters in one vector. */
static inline ct_tensor network_free(const Network *net) {
    ct_tensor parts[6];
    for (int i = 0; i < LENGTH(parts); i++)
        parts[i] = ct_flatten(ct_detach(ct_model_parameter(net->model, i)), 0, -1);
    ct_batches_free(net->batches);
    ct_optimizer_free(net->optimizer);
    ct_model_free(net->model);
    return ct_cat(parts, LENGTH(parts), 0);
}
