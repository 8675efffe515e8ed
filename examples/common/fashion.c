#include "fashion.h"

#include <unistd.h>

enum { TEST_BATCH = 500 };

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

Dataset load_fashion(const char *folder, const char *split) {
    return (Dataset){load_file(folder, split, "images-idx3"), load_file(folder, split, "labels-idx1")};
}

double train_epoch(Predict *predict, const void *network, ct_optimizer *optimizer, ct_batches *batches) {
    int64_t steps = ct_batches_per_epoch(batches);
    ct_progress progress = ct_progress_start(stdout, "training", steps);
    double total = 0;
    for (int64_t step = 1; step <= steps; step++) {
        CT_SCOPED; /* frees this step's tensors */
        ct_tensor batch[2];
        check(ct_batches_next(batches, batch) == CT_OK);
        ct_tensor loss = ct_cross_entropy(predict(network, batch[0]), batch[1]);
        check(ct_backward(loss) == CT_OK && ct_optimizer_step(optimizer) == CT_OK);
        total += ct_item(loss);
        ct_progress_update(&progress, step, total / (double)step);
    }
    ct_progress_finish(&progress);
    return total / (double)steps;
}

double accuracy(Predict *predict, const void *network, Dataset data) {
    const int64_t count = ct_size(data.images, 0);
    double right = 0;
    for (int64_t first = 0; first < count; first += TEST_BATCH) {
        CT_SCOPED;
        ct_set_grad_enabled(false);
        ct_tensor logits = predict(network, ct_slice(data.images, 0, first, first + TEST_BATCH, 1));
        ct_tensor hits = ct_sum(
            ct_eq(ct_argmax(logits, -1, false), ct_slice(data.labels, 0, first, first + TEST_BATCH, 1)));
        check(hits);
        right += ct_item(hits);
    }
    return right / (double)count;
}
