/* LSTMs and GRUs. Rows of the batch are independent, so a thread takes some through all the steps if the
 * weight fits in its cache. Otherwise each takes some of the units, and they meet after every step. The bits
 * are the same. */
#include "kernels/addresses.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/parallel.h"

#include <cotan/device.h>

enum { CACHED_WEIGHT_BYTES = 1 << 20, MOST_ROWS = 48, STEP_WORK = 30000, PACKS_FROM_ROWS = 8 };

typedef struct {
    Sequence s;
    ct_dtype dtype;
    int gates;
    Matrix weight, bias;
    char *room; /* for the packed weight, or NULL to read it as it lies */
    int64_t rows_per_task, units_per_part, parts, step;
} Job;

static Span units_of(const Job *job, int64_t part) {
    return (Span){part * job->units_per_part, min64(job->s.width, (part + 1) * job->units_per_part)};
}

/* Forward, a part multiplies by one matrix for each gate. Backward, by one for all the gates. */
static Matrix factor_of(const Job *job, Span units, int gate) {
    return job->s.carry ? matrix_at(job->weight, 0, units.first)
                        : transposed(matrix_at(job->weight, gate * job->s.width + units.first, 0));
}

static int64_t depth_of(const Job *job) {
    return job->s.carry ? job->gates * job->s.width : job->s.width;
}

static int factors_per_part(const Job *job) {
    return job->s.carry ? 1 : job->gates;
}

static char *room_of(const Job *job, int64_t part, int gate) {
    return job->room + (size_t)(part * factors_per_part(job) + gate) *
                           panel_bytes(depth_of(job), job->units_per_part, job->dtype);
}

static void pack_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    int64_t part = task / factors_per_part(job);
    int gate = (int)(task % factors_per_part(job));
    Span units = units_of(job, part);
    pack_panels(factor_of(job, units, gate), depth_of(job), units.end - units.first, job->dtype,
                room_of(job, part, gate));
}

static Panels panels_for(const Job *job, int64_t part, int gate) {
    const int64_t width = loops_for(job->dtype)->gemm->panel_width;
    Matrix b = factor_of(job, units_of(job, part), gate);
    return job->room ? (Panels){room_of(job, part, gate), width, depth_of(job) * width}
                     : (Panels){b.data, b.row_stride, width};
}

static Matrix rows_at(const Job *job, void *array, int64_t step, int64_t row, int64_t width) {
    return matrix_at(dense_matrix(array, job->dtype, width), step * job->s.batch + row, 0);
}

static void advance(const Job *job, int64_t step, Span rows, int64_t part, char *scratch) {
    const Sequence *s = &job->s;
    Span units = units_of(job, part);
    int64_t count = units.end - units.first;
    for (int gate = 0; gate < job->gates; gate++) {
        Matrix bias = matrix_at(job->bias, 0, gate * s->width + units.first);
        multiply_panels(matrix_at(dense_matrix(scratch, job->dtype, job->gates * count), 0, gate * count),
                        rows_at(job, s->states, step, rows.first, s->width), panels_for(job, part, gate),
                        rows.end - rows.first, count, s->width, &bias);
    }
    loops_for(job->dtype)->layers->cells(s, step, rows, units, scratch);
}

/* Brings the carry back through the gates of the step after this one, and then through this one's cell. The
 * last turn, at step -1, has no cell. */
static void retreat(const Job *job, int64_t step, Span rows, int64_t part) {
    const Sequence *s = &job->s;
    Span units = units_of(job, part);
    Matrix carry = matrix_at(rows_at(job, s->carry, 0, rows.first, s->width), 0, units.first);
    if (step + 1 < s->steps)
        multiply_panels(carry, rows_at(job, s->recurrent_slopes, step + 1, rows.first, depth_of(job)),
                        panels_for(job, part, 0), rows.end - rows.first, units.end - units.first,
                        depth_of(job), &carry);
    if (step >= 0)
        loops_for(job->dtype)->layers->cells(s, step, rows, units, NULL);
}

static int64_t turns_of(const Job *job) {
    return job->s.steps + (job->s.carry != NULL);
}

static void take_turn(const Job *job, int64_t turn, Span rows, int64_t part, char *scratch) {
    if (job->s.carry)
        retreat(job, job->s.steps - 1 - turn, rows, part);
    else
        advance(job, turn, rows, part, scratch);
}

static Span rows_of(const Job *job, int64_t block) {
    return (Span){block * job->rows_per_task, min64(job->s.batch, (block + 1) * job->rows_per_task)};
}

static void rows_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    for (int64_t turn = 0; turn < turns_of(job); turn++)
        take_turn(job, turn, rows_of(job, task), 0, scratch);
}

static void units_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    for (int64_t block = 0; block * job->rows_per_task < job->s.batch; block++)
        take_turn(job, job->step, rows_of(job, block), task, scratch);
}

static ct_status run(Job *job) {
    const size_t scratch_bytes =
        (size_t)(job->rows_per_task * job->gates * job->units_per_part * dtype_size(job->dtype));
    if (job->parts == 1)
        return parallel_for(ceil_div(job->s.batch, job->rows_per_task), scratch_bytes, rows_task, job);
    ct_status status = CT_OK;
    for (job->step = 0; status == CT_OK && job->step < turns_of(job); job->step++)
        status = parallel_for(job->parts, scratch_bytes, units_task, job);
    return status;
}

ct_status cpu_recurrent(const Launch *launch) {
    const Tensor *weight = launch->in[0];
    Job job = {sequence_of(launch), weight->dtype};
    const Sequence *s = &job.s;
    job.gates = gates_of(s->cell);
    job.weight = as_matrix(weight);
    job.bias = dense_matrix(data_of(launch->in[1]), job.dtype, 0);

    int64_t threads = min64(threads_at_hand(), max64(1, weight->numel * s->batch / STEP_WORK));
    bool by_rows = s->batch >= 4 * threads && weight->numel * dtype_size(job.dtype) <= CACHED_WEIGHT_BYTES;
    job.units_per_part =
        round_up(ceil_div(s->width, by_rows ? 1 : threads), loops_for(job.dtype)->gemm->lanes);
    job.parts = ceil_div(s->width, job.units_per_part);
    job.rows_per_task = ceil_div(s->batch, round_up(ceil_div(s->batch, MOST_ROWS), by_rows ? threads : 1));
    if (s->steps * s->batch < PACKS_FROM_ROWS &&
        is_panels(factor_of(&job, units_of(&job, 0), 0), s->width, job.dtype))
        return run(&job);

    const int64_t factors = job.parts * factors_per_part(&job);
    const size_t bytes = (size_t)factors * panel_bytes(depth_of(&job), job.units_per_part, job.dtype);
    if (!(job.room = pool_take(bytes)))
        return CT_ERR_MEMORY;
    parallel_for(factors, 0, pack_task, &job);
    ct_status status = run(&job);
    pool_give(job.room, bytes);
    return status;
}
