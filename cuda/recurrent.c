/* LSTMs and GRUs, with a product and a cell kernel for each step. */
#include "cuda/held.h"
#include "cuda/program.h"
#include "kernels/addresses.h"

static Tensor *step_of(Held *held, const Tensor *steps, int64_t step) {
    return held_view(held, steps, (Layout){2, {steps->axes[1], steps->axes[2]}},
                     step * steps->axes[0].stride);
}

bool gpu_recurrent(Gpu *gpu, const Launch *launch) {
    Tensor *const *in = launch->in;
    CellParameters p = {sequence_of(launch)};
    const Sequence *s = &p.sequence;
    const bool backward = s->carry != NULL;
    const Variant variant = {"cells.cu", .kind = (uint8_t)s->cell, .option = backward,
                             .compute = (uint8_t)in[0]->dtype, .width = 1};
    Held held = {gpu, true};
    Tensor *product =
        backward ? step_of(&held, in[6], 0)
                 : held_temporary(&held, in[0]->dtype, row_major(CT_DIMS(s->batch, in[0]->axes[0].size)));
    p.recurrent = product ? data_of(product) : NULL;
    for (int64_t turn = 0; turn < s->steps && release_held(&held, 1); turn++) {
        p.step = backward ? s->steps - 1 - turn : turn;
        if (!backward)
            held_multiply(&held, product, step_of(&held, launch->out, p.step), in[0], TRANSPOSE_B, in[1]);
        held.ok = held.ok && launch_threads(gpu, &variant, s->batch * s->width, &p);
        if (backward)
            held_multiply(&held, product, step_of(&held, in[5], p.step), in[0], 0, product);
    }
    return release_held(&held, 0);
}
