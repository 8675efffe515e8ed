/* Trains a 784-256-128-10 network on Fashion-MNIST. */
#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_FOLDER "/usr/share/datasets/fashion-mnist"

enum { PIXELS = 28 * 28, LAYERS = 3, EPOCHS = 5, BATCH = 128 };

typedef struct {
    ct_tensor images, labels;
} Dataset;

/* The files may have been unpacked. */
static ct_tensor load_file(const char *folder, const char *split, const char *kind) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte", folder, split, kind);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, split, kind);
    ct_tensor contents = ct_load_idx(path);
    check(contents);
    return contents;
}

static Dataset load(const char *folder, const char *split) {
    ct_tensor images = load_file(folder, split, "images-idx3");
    Dataset data = {ct_reshape(images, CT_DIMS(ct_size(images, 0), PIXELS)),
                    load_file(folder, split, "labels-idx1")};
    check(data.images);
    return data;
}

static ct_tensor predict(const ct_linear_layer *layers, ct_tensor images) {
    ct_tensor x = ct_div(images, ct_float(255));
    for (int i = 0; i < LAYERS - 1; i++)
        x = ct_relu(ct_linear_forward(layers[i], x));
    return ct_linear_forward(layers[LAYERS - 1], x);
}

/* Returns the mean loss. */
static double train_epoch(const ct_linear_layer *layers, ct_optimizer *optimizer, ct_batches *batches) {
    int64_t steps = ct_batches_per_epoch(batches);
    ct_progress progress = ct_progress_start(stdout, "training", steps);
    double total = 0;
    for (int64_t step = 1; step <= steps; step++) {
        CT_SCOPED; /* frees this step's tensors */
        ct_tensor batch[2];
        check(ct_batches_next(batches, batch) == CT_OK);
        ct_tensor loss = ct_cross_entropy(predict(layers, batch[0]), batch[1]);
        check(ct_backward(loss) == CT_OK && ct_optimizer_step(optimizer) == CT_OK);
        total += ct_item(loss);
        ct_progress_update(&progress, step, total / (double)step);
    }
    ct_progress_finish(&progress);
    return total / (double)steps;
}

static double accuracy(const ct_linear_layer *layers, Dataset data) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    ct_tensor share = ct_mean(ct_eq(ct_argmax(predict(layers, data.images), -1, false), data.labels));
    check(share);
    return ct_item(share);
}

int main(int argc, char **argv) {
    const char *folder = DEFAULT_FOLDER;
    const Option options[] = {{0}};
    parse_options(argc, argv, "Trains a 784-256-128-10 network on the four IDX files in FOLDER.", "FOLDER",
                  &folder, options);
    Dataset train = load(folder, "train"), test = load(folder, "t10k");

    ct_seed(0);
    ct_model *model = ct_model_new();
    ct_linear_layer layers[LAYERS];
    layers[0] = ct_model_add_linear(model, "fc1", PIXELS, 256, ct_linear_defaults());
    layers[1] = ct_model_add_linear(model, "fc2", 256, 128, ct_linear_defaults());
    layers[2] = ct_model_add_linear(model, "fc3", 128, 10, ct_linear_defaults());

    ct_batch_options batching = ct_batch_defaults();
    batching.size = BATCH;
    ct_batches *batches = ct_batches_new((ct_tensor[]){train.images, train.labels}, 2, batching);
    check(batches);

    ct_adamw_options adamw = ct_adamw_defaults();
    adamw.learning_rate = 3e-3;
    ct_optimizer *optimizer = ct_adamw(model, adamw);
    ct_schedule schedule = ct_schedule_defaults();
    schedule.warmup_steps = ct_batches_per_epoch(batches) / 4;
    schedule.decay_steps = EPOCHS * ct_batches_per_epoch(batches) - schedule.warmup_steps;
    check(ct_optimizer_set_schedule(optimizer, schedule) == CT_OK);

    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double start = seconds(), loss = train_epoch(layers, optimizer, batches);
        printf("epoch %d  loss %.4f  %.2f s\n", epoch, loss, seconds() - start);
    }
    printf("test accuracy %.4f\n", accuracy(layers, test));

    ct_optimizer_free(optimizer);
    ct_batches_free(batches);
    ct_model_free(model);
    return EXIT_SUCCESS;
}
