/* Batches of rows from tensors that share their first size. */
#ifndef COTAN_BATCHES_H
#define COTAN_BATCHES_H

#include <cotan/random.h>

CT_BEGIN_API

typedef struct ct_batches ct_batches;

typedef struct {
    int64_t size;   /* 32 */
    bool shuffle;   /* true: a new order in each epoch, from the thread's random stream */
    bool drop_last; /* false: an epoch may end with a short batch */
} ct_batch_options;
ct_batch_options ct_batch_defaults(void);

/* Keeps the tensors alive without copying them. NULL on failure. */
ct_batches *ct_batches_new(const ct_tensor *tensors, int count, ct_batch_options options);
void ct_batches_free(ct_batches *batches);

int64_t ct_batches_per_epoch(const ct_batches *batches); /* CT_NO_SIZE on failure */
/* Sets batch[i] to the next rows of tensors[i]. The last batch of an epoch is followed by the next epoch. */
CT_MUST_USE ct_status ct_batches_next(ct_batches *batches, ct_tensor *batch);

/* For one of several processes that go through the data together, which ct_mpi_shard sets up. Each step
 * covers `count` batches, and a short last one is shared evenly, so that some may get no rows. Before each
 * shuffle, `agree` must give all of them one random state. */
typedef struct {
    int index, count;
    ct_status (*agree)(ct_random_state *state, void *context);
    void *context;
} ct_shard;
CT_MUST_USE ct_status ct_batches_shard(ct_batches *batches, ct_shard shard); /* starts a new epoch */

CT_END_API

#endif
