#include "io/check.h"

#include <inttypes.h>

struct ct_batches {
    ct_batch_options options;
    int64_t rows, per_epoch, next; /* next counts the batches of this epoch */
    ct_tensor order;               /* of this epoch's rows */
    int count;
    ct_tensor tensors[];
};

ct_batch_options ct_batch_defaults(void) {
    return (ct_batch_options){.size = 32, .shuffle = true, .drop_last = false};
}

/* The first size that the tensors share, or 0 with the error set. */
static int64_t count_rows(const ct_tensor *tensors, int count) {
    int64_t rows = 0;
    for (int i = 0; i < count; i++) {
        ct_dims shape = ct_shape(tensors[i]);
        if (shape.count < 0)
            return 0;
        if (shape.count == 0 || shape.at[0] == 0) {
            ct_set_error(CT_ERR_SHAPE, "batches_new: tensor %d has no rows", i);
            return 0;
        }
        if (i > 0 && shape.at[0] != rows) {
            ct_set_error(CT_ERR_SHAPE,
                         "batches_new: tensor 0 has %" PRId64 " rows, but tensor %d has %" PRId64, rows, i,
                         shape.at[0]);
            return 0;
        }
        rows = shape.at[0];
    }
    return rows;
}

ct_batches *ct_batches_new(const ct_tensor *tensors, int count, ct_batch_options options) {
    if (!tensors || count < 1 || options.size < 1) {
        ct_set_error(CT_ERR_ARGUMENT,
                     "batches_new: needs at least one tensor, and a batch size of at least 1");
        return NULL;
    }
    int64_t rows = count_rows(tensors, count);
    if (rows == 0)
        return NULL;
    int64_t per_epoch = options.drop_last ? rows / options.size : (rows - 1) / options.size + 1;
    if (per_epoch == 0) {
        ct_set_error(CT_ERR_ARGUMENT,
                     "batches_new: drop_last leaves nothing of %" PRId64 " rows in batches of %" PRId64, rows,
                     options.size);
        return NULL;
    }
    ct_batches *batches =
        check_memory("batches_new", calloc(1, sizeof *batches + (size_t)count * sizeof(ct_tensor)));
    if (!batches)
        return NULL;
    *batches = (ct_batches){.options = options, .rows = rows, .per_epoch = per_epoch, .count = count};
    for (int i = 0; i < count; i++) {
        if (!(batches->tensors[i] = ct_keep(tensors[i]))) {
            ct_batches_free(batches);
            return NULL;
        }
    }
    return batches;
}

void ct_batches_free(ct_batches *batches) {
    if (!batches)
        return;
    for (int i = 0; i < batches->count; i++)
        ct_release(batches->tensors[i]);
    ct_release(batches->order);
    free(batches);
}

int64_t ct_batches_per_epoch(const ct_batches *batches) {
    return check_object("batches_per_epoch", batches, "batch source") ? batches->per_epoch : CT_NO_SIZE;
}

static ct_tensor rows_of(const ct_batches *batches, ct_tensor t) {
    int64_t first = batches->next * batches->options.size, end = first + batches->options.size;
    if (!batches->options.shuffle)
        return ct_slice(t, 0, first, end, 1);
    return ct_index_select(t, 0, ct_to(ct_slice(batches->order, 0, first, end, 1), ct_device_of(t)));
}

ct_status ct_batches_next(ct_batches *batches, ct_tensor *batch) {
    if (!check_object("batches_next", batches, "batch source") ||
        !check_object("batches_next", batch, "output"))
        return ct_error_code();
    CT_SCOPED;
    if (batches->options.shuffle && batches->next == 0) {
        ct_release(batches->order);
        batches->order = ct_keep(ct_randperm(batches->rows));
    }
    bool ok = true;
    for (int i = 0; i < batches->count; i++)
        ok &= (batch[i] = ct_escape(rows_of(batches, batches->tensors[i]))) != NULL;
    if (!ok)
        return ct_error_code();
    batches->next = (batches->next + 1) % batches->per_epoch;
    return CT_OK;
}
