/* A model of text, byte by byte, whose state runs on from one batch to the next. */
#include "common/language.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 256 };

typedef struct {
    ct_embedding_layer embedding;
    ct_rnn_layer lstm;
    ct_linear_layer head;
    ct_tensor carried[2]; /* the hidden state and the cell */
} Network;

/* From [length, batch] to [length, batch, 256]. */
static ct_tensor predict(const Network *net, ct_tensor bytes, ct_rnn_state *state) {
    return ct_linear_forward(net->head,
                             ct_rnn_forward(&net->lstm, ct_embedding_forward(net->embedding, bytes), state));
}

static ct_tensor loss_of(const void *network, const ct_tensor *batch) {
    const Network *net = network;
    /* Backward needs the first state, so it is copied before it is replaced. */
    ct_rnn_state state = {ct_clone(net->carried[0]), ct_clone(net->carried[1])};
    ct_tensor logits = predict(net, batch[0], &state);
    check(logits && ct_assign(net->carried[0], ct_detach(state.hidden)) == CT_OK &&
          ct_assign(net->carried[1], ct_detach(state.cell)) == CT_OK);
    return ct_cross_entropy(logits, batch[1]);
}

/* Each column is one long stretch of the text, so that a batch goes on where the last one stopped. */
static ct_batches *batches_of(ct_tensor text, int64_t columns, int64_t length) {
    check(text);
    const int64_t rows = columns > 0 ? (ct_numel(text) - 1) / columns : 0;
    if (rows < length)
        FAIL("a text of %" PRId64 " bytes is too short for one batch; lower --batch or --length",
             ct_numel(text));
    ct_tensor pair[2];
    for (int i = 0; i < 2; i++)
        pair[i] =
            ct_transpose(ct_reshape(ct_narrow(text, 0, i, columns * rows), CT_DIMS(columns, rows)), 0, 1);
    return ct_batches_new(pair, 2, (ct_batch_options){.size = length, .drop_last = true});
}

static void sample(const Network *net, const char *prompt, int64_t count, double temperature) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    ct_rnn_state state = {CT_NONE, CT_NONE};
    prompt = *prompt ? prompt : "\n";
    ct_tensor bytes = ct_from_data(prompt, CT_DIMS((int64_t)strlen(prompt)), CT_U8);
    fputs(prompt, stdout);
    for (int64_t i = 0; i < count; i++) {
        ct_tensor logits = predict(net, ct_unsqueeze(bytes, 1), &state);
        bytes = draw(ct_select(ct_select(logits, 0, -1), 0, 0), temperature);
        putchar((int)ct_item(bytes));
    }
    putchar('\n');
}

int main(int argc, char **argv) {
    const char *path = FORTUNES, *prompt = "The ";
    int64_t width = 256, layers = 1, batch = 32, length = 64, count = 400;
    double rate = 5e-3, temperature = 0.7;
    Plan plan = {.steps = 1000};
    const Option options[] = {
        PLAN_OPTIONS(plan),
        {"width", "of the hidden state", .count = &width},
        {"layers", "stacked cells", .count = &layers},
        {"batch", "stretches of text in a step", .count = &batch},
        {"length", "bytes of each in a step", .count = &length},
        {"rate", "the highest learning rate", .real = &rate},
        {"prompt", "the text to go on from", .text = &prompt},
        {"sample", "bytes to write after training", .count = &count},
        {"temperature", "0 always takes the likeliest byte", .real = &temperature},
        {0},
    };
    parse_options(argc, argv, "Trains an LSTM on TEXT, a file or a folder, and writes more like it.", "TEXT",
                  &path, options);

    ct_seed(0);
    ct_model *model = ct_model_new();
    ct_rnn_options stacked = ct_rnn_defaults();
    stacked.layers = layers > CT_MAX_RNN_LAYERS ? CT_MAX_RNN_LAYERS + 1 : (int)layers;
    Network net;
    net.embedding = ct_model_add_embedding(model, "embedding", BYTES, 64, ct_embedding_defaults());
    net.lstm = ct_model_add_lstm(model, "lstm", 64, width, stacked);
    net.head = ct_model_add_linear(model, "head", width, BYTES, ct_linear_defaults());
    check(ct_error_code() == CT_OK);
    for (int i = 0; i < 2; i++)
        net.carried[i] = ct_zeros(CT_DIMS(layers, batch, width), CT_F32);

    ct_training run = {model,
                       scheduled_adamw(model, rate, plan.steps),
                       batches_of(load_corpus(path), batch, length),
                       NULL,
                       net.carried,
                       2};
    train(loss_of, &net, run, plan);
    sample(&net, prompt, count, temperature);

    ct_batches_free(run.batches);
    ct_optimizer_free(run.optimizer);
    ct_model_free(model);
    return EXIT_SUCCESS;
}
