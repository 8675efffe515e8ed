/* AdamW on each parameter in one pass over its data. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/tiles.h"

#include <math.h>
#include <stdalign.h>

enum { ARRAYS = ADAMW_STEPS };

typedef struct {
    Tiles tiles;
    AdamStep step;
    ct_dtype compute;
} Job;

static void adamw_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    alignas(64) char buffers[ARRAYS][TILE_BYTES];
    for (int64_t index = task * job->tiles.per_task; index < tiles_task_end(&job->tiles, task); index++) {
        Tile tile;
        tiles_locate(&job->tiles, index, &tile);
        void *data[ARRAYS];
        for (int i = 0; i < ARRAYS; i++)
            data[i] = (void *)dense_block(tile.at[i], job->compute, tile.rows, tile.columns, buffers[i]);
        loops_for(job->compute)
            ->adam(data[ADAMW_PARAMETER], data[ADAMW_GRADIENT], data[ADAMW_FIRST], data[ADAMW_SECOND],
                   tile.rows * tile.columns, &job->step);
        for (int i = 0; i < ARRAYS; i++)
            if (i != ADAMW_GRADIENT && data[i] == buffers[i])
                copy_block(tile.at[i], dense_matrix(buffers[i], job->compute, tile.columns), tile.rows,
                           tile.columns);
    }
}

/* The second moment's bias correction is folded into the step size and epsilon, which saves a division. */
static AdamStep coefficients(const ct_adamw_options *options, double steps) {
    double correction = sqrt(1 - pow(options->beta2, steps));
    return (AdamStep){.beta1 = options->beta1,
                      .beta2 = options->beta2,
                      .decay_factor = 1 - options->learning_rate * options->weight_decay,
                      .step_size = options->learning_rate * correction / (1 - pow(options->beta1, steps)),
                      .epsilon = options->epsilon * correction};
}

ct_status cpu_adamw(const Launch *launch) {
    for (Tensor *const *slot = launch->in; slot < launch->in + launch->count; slot += ADAMW_OPERANDS) {
        double steps = ++*(double *)data_of(slot[ADAMW_STEPS]);
        if (slot[ADAMW_PARAMETER]->numel == 0)
            continue;
        Job job;
        job.step = coefficients(launch->args, steps);
        job.compute = slot[ADAMW_FIRST]->dtype;
        tiles_plan(&job.tiles, (const Tensor *const *)slot, ARRAYS, TILE_BYTES / dtype_size(job.compute));
        parallel_for(job.tiles.tasks, 0, adamw_task, &job);
    }
    return CT_OK;
}
