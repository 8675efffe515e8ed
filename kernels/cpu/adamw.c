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
    /* On the stack, since an update must not fail halfway. */
    alignas(64) char buffers[ARRAYS][TRANSPOSED_TILE_BYTES];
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

/* Whether the arrays are too small to share out, and can be read as they lie. */
static bool is_one_run(Tensor *const *slot, ct_dtype compute) {
    Layout dense = dense_like(slot[ADAMW_PARAMETER]);
    bool plain = slot[ADAMW_PARAMETER]->numel < 2 * (int64_t)GRAIN;
    for (int i = 0; plain && i < ARRAYS; i++)
        plain = slot[i]->dtype == compute && has_layout(slot[i], &dense);
    return plain;
}

ct_status cpu_adamw(const Launch *launch) {
    Job job;
    double steps = 0;
    for (Tensor *const *slot = launch->in; slot < launch->in + launch->count; slot += ADAMW_OPERANDS) {
        double own_steps = ++*(double *)data_of(slot[ADAMW_STEPS]);
        if (slot == launch->in || own_steps != steps)
            job.step = coefficients(launch->args, steps = own_steps);
        job.compute = slot[ADAMW_FIRST]->dtype;
        if (is_one_run(slot, job.compute)) {
            loops_for(job.compute)
                ->adam(data_of(slot[ADAMW_PARAMETER]), data_of(slot[ADAMW_GRADIENT]),
                       data_of(slot[ADAMW_FIRST]), data_of(slot[ADAMW_SECOND]), slot[ADAMW_PARAMETER]->numel,
                       &job.step);
        } else if (slot[ADAMW_PARAMETER]->numel > 0) {
            tiles_plan(&job.tiles, (const Tensor *const *)slot, ARRAYS, dtype_size(job.compute));
            parallel_for(job.tiles.tasks, 0, adamw_task, &job);
        }
    }
    return CT_OK;
}
