#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"

#include <string.h>

enum { L1_ELEMENTS = 2048, MOST_PARTIAL_SUMS = 1 << 20 };

typedef struct {
    NormRows whole;
    ct_dtype dtype, compute; /* of x; of the loop */
    int64_t rows_at_once, rows_per_task;
} Job;

static bool reads_gradient(NormKind kind) {
    return kind != NORM_ROWS && kind != NORM_COLUMNS && kind != NORM_SQUARES;
}

static bool has_row_stats(NormKind kind) {
    return kind == NORM_ROWS || kind == NORM_ROWS_GRAD || kind == NORM_ROW_SUMS;
}

static Matrix rows_of(const Job *job, const void *data, int64_t first) {
    return matrix_at(dense_matrix((void *)data, job->dtype, job->whole.length), first, 0);
}

/* Of one of the three buffers in which a half type is widened. */
static size_t buffer_bytes(const Job *job) {
    const int64_t elements = min64(job->rows_at_once, job->whole.rows) * job->whole.length;
    return is_half(job->dtype) ? (size_t)round_up(elements * dtype_size(job->compute), CACHE_LINE) : 0;
}

static void norm_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const NormRows *whole = &job->whole;
    const NormKind kind = whole->args->kind;
    const int64_t size = dtype_size(job->compute), length = whole->length;
    const bool widens = is_half(job->dtype);
    char *buffers[3] = {0};
    for (size_t i = 0; widens && i < 3; i++)
        buffers[i] = (char *)scratch + i * buffer_bytes(job);
    NormRows part = *whole;
    if (makes_sums(kind))
        part.out = memset((char *)whole->out + 2 * task * length * size, 0, (size_t)(2 * length * size));
    for (int64_t row = task * job->rows_per_task, end = min64(whole->rows, row + job->rows_per_task);
         row < end; row += part.rows) {
        part.rows = min64(job->rows_at_once, end - row);
        part.x = dense_block(rows_of(job, whole->x, row), job->compute, part.rows, length, buffers[0]);
        if (reads_gradient(kind))
            part.other =
                dense_block(rows_of(job, whole->other, row), job->compute, part.rows, length, buffers[1]);
        if (!makes_sums(kind))
            part.out = widens ? buffers[2] : rows_of(job, whole->out, row).data;
        part.stats = (char *)whole->stats + (has_row_stats(kind) ? 2 * row * size : 0);
        loops_for(job->compute)->layers->norm(&part);
        if (widens && !makes_sums(kind))
            copy_block(rows_of(job, whole->out, row), dense_matrix(part.out, job->compute, length), part.rows,
                       length);
    }
}

ct_status cpu_norm(const Launch *launch) {
    const NormArgs *args = launch->args;
    Tensor *const *in = launch->in, *out = launch->out;
    const int64_t rows = in[0]->axes[0].size, length = in[0]->axes[1].size;
    Job job = {{rows, length, args, data_of(out), data_of(in[launch->count - 1]), data_of(in[0]),
                data_of(in[2]), data_of(in[1])},
               in[0]->dtype,
               compute_dtype(in[0]->dtype)};
    if (!makes_sums(args->kind)) {
        job.rows_at_once = max64(1, min64(NORM_ROWS_AT_ONCE, L1_ELEMENTS / length));
        job.rows_per_task = ceil_div(GRAIN / 2, length);
        return parallel_for(ceil_div(rows, job.rows_per_task), 3 * buffer_bytes(&job), norm_task, &job);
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
    ct_status status = parallel_for(tasks, 3 * buffer_bytes(&job), norm_task, &job);
    if (status == CT_OK)
        status = cpu_add_partials(out, partials);
    tensor_release(partials);
    return status;
}
