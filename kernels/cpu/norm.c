#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"

#include <string.h>

enum { L1_ELEMENTS = 2048, MOST_PARTIAL_SUMS = 1 << 20 };

typedef struct {
    NormRows whole;
    ct_dtype dtype;
    int64_t rows_at_once, rows_per_task;
} Job;

static void norm_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const NormRows *whole = &job->whole;
    const NormKind kind = whole->args->kind;
    const int64_t size = dtype_size(job->dtype), row_bytes = whole->length * size;
    NormRows part = *whole;
    if (makes_sums(kind))
        part.out = memset((char *)whole->out + 2 * task * row_bytes, 0, (size_t)(2 * row_bytes));
    for (int64_t row = task * job->rows_per_task, end = min64(whole->rows, row + job->rows_per_task);
         row < end; row += part.rows) {
        part.rows = min64(job->rows_at_once, end - row);
        part.x = (const char *)whole->x + row * row_bytes;
        part.out = makes_sums(kind) ? part.out : (char *)whole->out + row * row_bytes;
        part.other =
            (const char *)whole->other + (kind == NORM_ROWS || kind == NORM_COLUMNS ? 0 : row * row_bytes);
        part.stats =
            (char *)whole->stats + (kind <= NORM_ROW_SUMS && kind != NORM_COLUMNS ? 2 * row * size : 0);
        loops_for(job->dtype)->layers->norm(&part);
    }
}

ct_status cpu_norm(const Launch *launch) {
    const NormArgs *args = launch->args;
    Tensor *const *in = launch->in, *out = launch->out;
    const int64_t rows = in[0]->axes[0].size, length = in[0]->axes[1].size;
    Job job = {{rows, length, args, data_of(out), data_of(in[launch->count - 1]), data_of(in[0]),
                data_of(in[2]), data_of(in[1])},
               out->dtype};
    if (!makes_sums(args->kind)) {
        job.rows_at_once = max64(1, min64(NORM_ROWS_AT_ONCE, L1_ELEMENTS / length));
        job.rows_per_task = ceil_div(GRAIN / 2, length);
        return parallel_for(ceil_div(rows, job.rows_per_task), 0, norm_task, &job);
    }

    /* Long rows go a few at a time, since each is a stream for the prefetcher. */
    job.rows_at_once = length <= 256 ? NORM_ROWS_AT_ONCE : NORM_ROWS_AT_ONCE / 4;
    job.rows_per_task = round_up(max64(GRAIN / length, ceil_div(rows, max64(1, MOST_PARTIAL_SUMS / length))),
                                 NORM_ROWS_AT_ONCE);
    const int64_t tasks = ceil_div(rows, job.rows_per_task);
    Tensor *partials = tensor_scratch(&cpu_backend, out->dtype, row_major(CT_DIMS(tasks, 2, length)));
    if (!partials)
        return CT_ERR_MEMORY;
    job.whole.out = data_of(partials);
    parallel_for(tasks, 0, norm_task, &job);
    ct_status status = cpu_add_partials(out, partials);
    tensor_release(partials);
    return status;
}
