/* The workloads that are real models: cnn, gpt and lstm. Each takes its sizes from the workload. */
#include "parts.h"

#include <math.h>

/* The peers keep this weight as [in, out]. */
static void add_linear(Workload *w, int64_t in, int64_t out) {
    add_dense(w, (int64_t[]){in, out}, 2);
}

static ct_tensor linear(const Workload *w, int index, ct_tensor x) {
    return ct_linear(x, parameter(w, index), parameter(w, index + 1));
}

enum { IMAGE_BATCH, SIDE, FIRST_WIDTH, SECOND_WIDTH, TAPS, STRIDE };

static ct_tensor conv_pool(const Workload *w, int index, ct_tensor x) {
    CT_SCOPED;
    ct_conv_options options = ct_conv_defaults();
    options.padding = CT_DIMS(w->sizes[TAPS] / 2), options.stride = CT_DIMS(w->sizes[STRIDE]);
    x = ct_relu(ct_conv2d(x, parameter(w, index), parameter(w, index + 1), options));
    return ct_escape(ct_max_pool2d(x, CT_DIMS(2), ct_pool_defaults()));
}

static ct_tensor cnn_loss(const Workload *w) {
    CT_SCOPED;
    ct_tensor x = conv_pool(w, 2, conv_pool(w, 0, ct_permute(w->data[0], CT_DIMS(0, 3, 1, 2))));
    return ct_escape(
        ct_cross_entropy(linear(w, 4, ct_flatten(ct_permute(x, CT_DIMS(0, 2, 3, 1)), 1, 3)), w->data[1]));
}

void cnn(Workload *w) {
    const int64_t *sizes = w->sizes, taps = sizes[TAPS];
    int64_t side = sizes[SIDE];
    for (int i = 0; i < 2; i++) {
        int64_t in = i ? sizes[FIRST_WIDTH] : 1, out = sizes[FIRST_WIDTH + i];
        /* In memory as ct_model_add_conv2d has it. */
        ct_tensor weight = ct_mul(ct_randn(CT_DIMS(taps, taps, in, out), CT_F32),
                                  ct_float(1 / sqrt((double)(taps * taps * in))));
        add_parameter(w, ct_permute(weight, CT_DIMS(3, 2, 0, 1)));
        add_parameter(w, normal(CT_DIMS(out), CT_F32));
        side = ((side + taps / 2 * 2 - taps) / sizes[STRIDE] + 1) / 2;
    }
    add_linear(w, sizes[SECOND_WIDTH] * side * side, 10);
    w->data[0] = ct_randn(CT_DIMS(sizes[IMAGE_BATCH], sizes[SIDE], sizes[SIDE], 1), CT_F32);
    w->data[1] = ct_randint(CT_DIMS(sizes[IMAGE_BATCH]), 0, 10, CT_I64);
    w->loss = cnn_loss;
    w->trains = true;
}

enum { BATCH, LENGTH, WIDTH, LAYERS, HEADS, VOCABULARY = 256, FIRST_BLOCK = 6, PER_BLOCK = 12 };

static ct_tensor norm(const Workload *w, int index, ct_tensor x) {
    return ct_layer_norm(x, CT_DIMS(w->sizes[WIDTH]), parameter(w, index), parameter(w, index + 1), 1e-5);
}

static ct_tensor block(const Workload *w, int first, ct_tensor h) {
    CT_SCOPED;
    const int64_t *sizes = w->sizes;
    ct_tensor qkv = ct_reshape(linear(w, first + 2, norm(w, first, h)),
                               CT_DIMS(sizes[BATCH], sizes[LENGTH], 3, sizes[HEADS], -1)),
              parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = ct_transpose(ct_select(qkv, 2, i), 1, 2);
    ct_attention_options options = ct_attention_defaults();
    options.causal = true;
    ct_tensor mixed = ct_scaled_dot_product_attention(parts[0], parts[1], parts[2], options);
    h = ct_add(h, linear(w, first + 4, ct_flatten(ct_transpose(mixed, 1, 2), 2, 3)));
    return ct_escape(
        ct_add(h, linear(w, first + 10, ct_gelu_tanh(linear(w, first + 8, norm(w, first + 6, h))))));
}

static ct_tensor gpt_loss(const Workload *w) {
    CT_SCOPED;
    ct_tensor h = ct_add(ct_embedding(w->data[0], parameter(w, 0), CT_NO_PADDING), parameter(w, 1));
    for (int i = 0; i < w->sizes[LAYERS]; i++)
        h = block(w, FIRST_BLOCK + PER_BLOCK * i, h);
    return ct_escape(ct_cross_entropy(linear(w, 4, norm(w, 2, h)), w->data[1]));
}

static void add_norm(Workload *w) {
    add_parameter(w, ct_ones(CT_DIMS(w->sizes[WIDTH]), CT_F32));
    add_parameter(w, ct_zeros(CT_DIMS(w->sizes[WIDTH]), CT_F32));
}

static void add_tokens(Workload *w, ct_dims shape) {
    for (int i = 0; i < 2; i++)
        w->data[i] = ct_randint(shape, 0, VOCABULARY, CT_I64);
    w->trains = true;
}

void gpt(Workload *w) {
    const int64_t width = w->sizes[WIDTH];
    add_parameter(w, normal(CT_DIMS(VOCABULARY, width), CT_F32));
    add_parameter(w, normal(CT_DIMS(w->sizes[LENGTH], width), CT_F32));
    add_norm(w);
    add_linear(w, width, VOCABULARY);
    for (int i = 0; i < w->sizes[LAYERS]; i++) {
        add_norm(w);
        add_linear(w, width, 3 * width);
        add_linear(w, width, width);
        add_norm(w);
        add_dense(w, (int64_t[]){width, 4 * width, width}, 3);
    }
    add_tokens(w, CT_DIMS(w->sizes[BATCH], w->sizes[LENGTH]));
    w->loss = gpt_loss;
}

static ct_tensor lstm_loss(const Workload *w) {
    CT_SCOPED;
    ct_rnn_weights weights = {parameter(w, 1), parameter(w, 2), parameter(w, 3), CT_NONE};
    ct_tensor states = ct_lstm(ct_embedding(w->data[0], parameter(w, 0), CT_NO_PADDING), weights, NULL);
    return ct_escape(ct_cross_entropy(linear(w, 4, states), w->data[1]));
}

void lstm(Workload *w) {
    const int64_t width = w->sizes[WIDTH];
    add_parameter(w, normal(CT_DIMS(VOCABULARY, width), CT_F32));
    /* In memory as ct_model_add_lstm has them. */
    for (int i = 0; i < 2; i++)
        add_parameter(w,
                      ct_transpose(ct_mul(normal(CT_DIMS(width, 4 * width), CT_F32), ct_float(0.5)), 0, 1));
    add_parameter(w, normal(CT_DIMS(4 * width), CT_F32));
    add_linear(w, width, VOCABULARY);
    add_tokens(w, CT_DIMS(w->sizes[LENGTH], w->sizes[BATCH]));
    w->loss = lstm_loss;
}
