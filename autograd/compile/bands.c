/* Running a stage. */
#include "autograd/compile/stage.h"
#include "autograd/profile.h"

#include <stdalign.h>
#include <stdio.h>

typedef struct {
    const Stage *stage;
    const Backend *backend;
    Profile *profile;
    int64_t tasks_at_once;
    _Atomic ct_status failure;
    char message[512];
} Job;

typedef struct {
    int64_t task, first_unit, units;
    bool is_first; /* of its task */
    Storage scratch;
} Band;

static Tensor *band_of(Header *header, const Stage *stage, const StageMember *member, int operand,
                       Band *band) {
    const Tensor *whole = member->instruction->operands[operand];
    Tensor *t = memcpy(header, whole, header_bytes(whole->rank));
    const bool is_local = t->storage == &stage->scratch->storage;
    if (is_local)
        t->storage = &band->scratch;
    if (member->cut.dims[operand] != NO_DIM) {
        Axis *axis = &t->axes[member->cut.dims[operand]];
        const int64_t per_unit = axis->size / stage->units;
        t->row_major &= t->numel == axis->size * axis->stride;
        t->numel = t->numel / stage->units * band->units, axis->size = per_unit * band->units;
        t->offset += is_local ? 0 : band->first_unit * per_unit * axis->stride;
    }
    if (member->summed >> operand & 1)
        t->offset += band->task * member->partial_bytes[operand] / dtype_size(t->dtype);
    return t;
}

static ct_status add_share(const Job *job, const Tensor *total, const Tensor *share, int64_t bytes) {
    static const PointwiseArgs args[] = {{ROW_add, THE_VALUE, 3, CT_F32}, {ROW_add, THE_VALUE, 3, CT_F64}};
    Header headers[2];
    const Layout flat = {1, {{bytes / dtype_size(total->dtype), 1}}};
    Tensor *in[] = {header_over(&headers[0], total->storage, total->dtype, &flat, total->offset),
                    header_over(&headers[1], share->storage, share->dtype, &flat, share->offset)};
    return job->backend->run(job->backend, KERNEL_POINTWISE,
                             &(Launch){"add", in[0], in, 2, &args[total->dtype == CT_F64]});
}

static ct_status run_member(const Job *job, const StageMember *member, Band *band) {
    const Instruction *instruction = member->instruction;
    Header headers[MOST_ADDRESSES];
    Tensor *operands[MOST_ADDRESSES], totals[MOST_ADDRESSES];
    for (int i = 0; i < instruction->count; i++)
        operands[i] = band_of(&headers[i], job->stage, member, i, band);
    Launch launch = instruction->launch;
    launch.in = operands, launch.out = launch.out ? operands[launch.count] : NULL;
    uint64_t shares = band->is_first ? 0 : member->summed;
    /* A product adds its share itself, with its result for an addend. */
    if (shares && instruction->kernel == KERNEL_MATMUL)
        launch.count++, shares = 0;
    for (int64_t i = 0, spare = job->stage->spare; shares && i < instruction->count; i++) {
        if (!(shares >> i & 1))
            continue;
        totals[i] = *operands[i];
        operands[i]->storage = &band->scratch, operands[i]->offset = spare / dtype_size(totals[i].dtype);
        spare += member->partial_bytes[i];
    }
    ct_status status = run_kernel(job->profile, job->backend, instruction->kernel, &launch);
    for (int i = 0; status == CT_OK && shares && i < instruction->count; i++)
        if (shares >> i & 1)
            status = add_share(job, &totals[i], operands[i], member->partial_bytes[i]);
    return status;
}

static ct_status run_task(const Job *job, int64_t task, void *scratch) {
    const Stage *stage = job->stage;
    Band band = {task, .is_first = true,
                 .scratch = {.references = 1, .backend = job->backend, .data = scratch}};
    const int64_t bands = stage->bands / stage->tasks;
    for (int64_t number = task * bands; number < (task + 1) * bands; number++, band.is_first = false) {
        band.first_unit = (int64_t)((__int128_t)stage->units * number / stage->bands);
        band.units = (int64_t)((__int128_t)stage->units * (number + 1) / stage->bands) - band.first_unit;
        for (int i = 0; i < stage->count; i++)
            if (run_member(job, &stage->members[i], &band))
                return ct_error_code();
    }
    return CT_OK;
}

/* An error belongs to the thread that met it, so the first is carried back to the caller. */
static void run_tasks(void *opaque, int64_t index, void *scratch) {
    Job *job = opaque;
    for (int64_t task = index * job->tasks_at_once; task < (index + 1) * job->tasks_at_once && !job->failure;
         task++) {
        ct_status none = CT_OK, status = run_task(job, task, scratch);
        if (status && atomic_compare_exchange_strong(&job->failure, &none, status))
            snprintf(job->message, sizeof job->message, "%s", ct_error());
    }
}

ct_status run_stage(const Instruction *instruction) {
    const Stage *stage = instruction->launch.args;
    Job job;
    job.stage = stage, job.backend = instruction->backend, job.profile = this_thread.profile;
    atomic_init(&job.failure, CT_OK);
    /* Tasks that would leave threads idle take turns, and each kernel shares its own work out. */
    const bool fills_threads = 5 * stage->tasks >= 4 * round_up(stage->tasks, ct_threads());
    job.tasks_at_once = !fills_threads && stage->may_take_turns ? stage->tasks : 1;
    if (job.backend->share(stage->tasks / job.tasks_at_once, (size_t)stage->scratch->bytes, run_tasks, &job))
        return ct_error_code();
    return job.failure ? FAIL(job.failure, "%s", job.message) : CT_OK;
}
