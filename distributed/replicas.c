/* Making the ranks start alike, and go through the data together. */
#include "distributed/world.h"

/* Odd, and far from any seed that a user would pick. */
#define SEED_SPACING 0x9E3779B97F4A7C15U

enum { CHUNK_BYTES = 1 << 30 };

/* Replaces t, in place, with rank 0's. */
static bool broadcast_tensor(const char *function, ct_tensor t) {
    CT_SCOPED;
    ct_set_grad_enabled(false);
    ct_tensor copy = ct_contiguous(ct_to(t, CT_CPU));
    char *data = ct_data(copy);
    const int64_t bytes = ct_numel(copy) * (int64_t)ct_dtype_size(ct_dtype_of(copy));
    bool ok = all_match(function, data != NULL, bytes, "models");
    for (int64_t done = 0; ok && done < bytes; done += CHUNK_BYTES)
        ok = check_mpi(function,
                       MPI_Bcast(data + done, (int)(bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES),
                                 MPI_BYTE, 0, world));
    return ok && all_agree(function, ct_assign(t, ct_to(copy, ct_device_of(t))) == CT_OK);
}

static ct_status take_first_ranks(ct_random_state *state, void *context) {
    return check_started("mpi_shard") &&
                   check_mpi("mpi_shard", MPI_Bcast(state, sizeof *state, MPI_BYTE, 0, world))
               ? CT_OK
               : ct_error_code();
}

ct_status ct_mpi_broadcast(ct_model *model) {
    const char *function = "mpi_broadcast";
    if (!check_started(function))
        return ct_error_code();
    ct_archive *state = ct_model_state(model);
    bool ok = all_match(function, state != NULL, ct_archive_count(state), "models");
    for (int i = 0; ok && i < ct_archive_count(state); i++) {
        CT_SCOPED;
        ok = broadcast_tensor(function, ct_archive_get(state, ct_archive_name(state, i)));
    }
    ct_archive_free(state);
    ct_random_state random = ct_get_random_state();
    if (!ok || take_first_ranks(&random, NULL))
        return ct_error_code();
    random.seed += (uint64_t)ct_mpi_rank() * SEED_SPACING;
    ct_set_random_state(random);
    return CT_OK;
}

ct_status ct_mpi_shard(ct_batches *batches) {
    const char *function = "mpi_shard";
    if (!check_started(function))
        return ct_error_code();
    bool ok = ct_batches_shard(batches, (ct_shard){ct_mpi_rank(), ct_mpi_ranks(), take_first_ranks}) == CT_OK;
    return all_match(function, ok, ok ? ct_batches_per_epoch(batches) : 0, "numbers of batches")
               ? CT_OK
               : ct_error_code();
}
