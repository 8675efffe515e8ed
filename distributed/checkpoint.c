/* A job's checkpoint is rank 0's, but each extra has every rank's value along a new first dim, and a last
 * extra has their random states. */
#include "distributed/world.h"

#include <limits.h>

/* A CPU tensor with room for each rank's value. */
static ct_tensor room_for_all(ct_tensor own) {
    ct_tensor row = ct_unsqueeze(ct_to(ct_detach(own), CT_CPU), 0);
    ct_dims shape = ct_shape(row);
    shape.at[0] = ct_mpi_ranks();
    return ct_contiguous(ct_clone(ct_expand(row, shape)));
}

/* Makes training's extras those of the file, in the current scope. Free them. NULL on failure. */
static ct_tensor *widen_extras(const char *function, ct_training *training, ct_random_state *random) {
    const int count = training->extra_count;
    if (count < 0 || (count > 0 && !training->extras)) {
        ct_set_error(CT_ERR_ARGUMENT, "%s: %d is not a number of extras, or they are NULL", function, count);
        return NULL;
    }
    ct_tensor *extras = check_memory(function, calloc((size_t)count + 1, sizeof(ct_tensor)));
    for (int i = 0; extras && i <= count; i++)
        extras[i] = room_for_all(i < count ? training->extras[i]
                                           : ct_wrap(random, CT_DIMS(2), CT_U64, ct_wrap_defaults()));
    training->extras = extras, training->extra_count++;
    return extras;
}

static bool gather(const char *function, ct_tensor all) {
    void *data = ct_data(all);
    int64_t bytes = ct_numel(all) / ct_mpi_ranks() * (int64_t)ct_dtype_size(ct_dtype_of(all));
    bool ok = data &&
              (bytes <= INT_MAX || !ct_set_error(CT_ERR_SHAPE, "%s: an extra is larger than 2 GB", function));
    return all_match(function, ok, bytes, "extras") &&
           check_mpi(function,
                     MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, (int)bytes, MPI_BYTE, world));
}

ct_status ct_mpi_save_checkpoint(const char *path, ct_training training) {
    const char *function = "mpi_save_checkpoint";
    if (!check_started(function))
        return ct_error_code();
    CT_SCOPED;
    ct_random_state random = ct_get_random_state();
    ct_tensor *extras = widen_extras(function, &training, &random);
    bool ok = all_match(function, extras != NULL, training.extra_count, "extras");
    for (int i = 0; ok && extras && i < training.extra_count; i++)
        ok = gather(function, extras[i]);
    ok = ok && all_agree(function, ct_mpi_rank() > 0 || ct_save_checkpoint(path, training) == CT_OK);
    free(extras);
    return ok ? CT_OK : ct_error_code();
}

ct_status ct_mpi_load_checkpoint(const char *path, ct_training training) {
    const char *function = "mpi_load_checkpoint";
    if (!check_started(function))
        return ct_error_code();
    CT_SCOPED;
    const ct_training own = training;
    ct_random_state random = ct_get_random_state();
    ct_tensor *extras = widen_extras(function, &training, &random);
    bool ok = extras && ct_load_checkpoint(path, training) == CT_OK &&
              ct_read(ct_select(extras[own.extra_count], 0, ct_mpi_rank()), &random, 2, CT_U64) == CT_OK;
    ct_set_random_state(random);
    ct_set_grad_enabled(false);
    for (int i = 0; ok && i < own.extra_count; i++)
        ok = ct_assign(own.extras[i],
                       ct_to(ct_select(extras[i], 0, ct_mpi_rank()), ct_device_of(own.extras[i]))) == CT_OK;
    free(extras);
    return all_agree(function, ok) ? CT_OK : ct_error_code();
}
