/* KERNEL_UPDATE. KIND is an UpdateStage, and OPTION the rule. */
#include "cuda/kernels/packet.cuh"

typedef Value Element;
#include "kernels/update.h"

enum { ARRAYS = UPDATE_STEPS };

INLINE void update_run(const UpdateParameters *p, int slot, const Run *run) {
    const Operand *operands = p->slots[slot].operands;
    const int64_t *strides = p->sweep.plan.levels[0].strides;
    const int used = UPDATE_STATES + states_of((UpdateRule)OPTION);
    const UpdateStep step = p->steps[slot];
    Packet packets[ARRAYS];
    EACH (j, used)
        packets[j] =
            load_run(operands[j], j, run->offsets[j], KIND == UPDATE_DENSE ? 1 : strides[j], run->count);
    EACH (i, WIDTH) {
        Value of[ARRAYS] = {0};
        EACH (j, used)
            of[j] = get(&packets[j], j, i);
        of[UPDATE_PARAMETER] = updated((UpdateRule)OPTION, &step, of[UPDATE_PARAMETER], of[UPDATE_GRADIENT],
                                       of + UPDATE_STATES, of + UPDATE_STATES + 1, of + UPDATE_STATES + 2);
        EACH (j, used)
            set(&packets[j], j, i, of[j]);
    }
    EACH (j, used) {
        if (j != UPDATE_GRADIENT)
            store_run(operands[j], j, run->offsets[j], KIND == UPDATE_DENSE ? 1 : strides[j], run->count,
                      &packets[j]);
    }
}

KERNEL(UpdateParameters) {
    if (p->alarm.report->fault)
        return;
    if (KIND == UPDATE_PREPARE) {
        if (thread_number() < p->count)
            p->steps[threadIdx.x] =
                update_step(&p->args, ++*(double *)p->slots[threadIdx.x].operands[UPDATE_STEPS].data);
        return;
    }
    int slot = 0;
    while (blockIdx.x >= p->slots[slot].end_block)
        slot++;
    int64_t number = thread_number() - (slot ? p->slots[slot - 1].end_block : 0) * blockDim.x;
    Run run = {0};
    if (KIND == UPDATE_STRIDED) {
        run = run_at(&p->sweep, number, WIDTH);
    } else {
        run.count = (int)smaller(WIDTH, p->slots[slot].count - number * WIDTH);
        EACH (j, ARRAYS)
            run.offsets[j] = number * WIDTH;
    }
    if (run.count > 0)
        update_run(p, slot, &run);
}
