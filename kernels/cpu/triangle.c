/* Copies a part of each row and clears the rest, which is never read. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/parallel.h"

#include <string.h>

typedef struct {
    TriangleArgs kept;
    Plan batches;
    Matrix to, from;
    int64_t rows, columns, all_rows, rows_per_task;
} Job;

static void triangle_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const int64_t size = dtype_size(job->to.dtype), is_lower = job->kept.is_lower;
    for (int64_t i = task * job->rows_per_task; i < min64(job->all_rows, (task + 1) * job->rows_per_task);
         i++) {
        int64_t at[PLAN_OPERANDS];
        plan_offsets(&job->batches, 0, i / job->rows, at);
        const int64_t row = i % job->rows,
                      cut = min64(max64(row + job->kept.diagonal + is_lower, 0), job->columns);
        const int64_t first = is_lower ? 0 : cut, count = is_lower ? cut : job->columns - cut;
        const Matrix to = matrix_moved(job->to, at[0]);
        if (count)
            copy_block(matrix_at(to, row, first), matrix_at(matrix_moved(job->from, at[1]), row, first), 1,
                       count);
        memset(matrix_at(to, row, is_lower ? cut : 0).data, 0, (size_t)((job->columns - count) * size));
    }
}

ct_status cpu_triangle(const Launch *launch) {
    const Tensor *out = launch->out, *in = launch->in[0];
    const TriangleArgs *args = launch->args;
    /* A matrix that is stored by columns is taken as its transpose. */
    const bool flips = out->axes[out->rank - 1].stride != 1;
    const int down = out->rank - 2 + flips, across = out->rank - 1 - flips;
    const int64_t diagonal = min64(max64(args->diagonal, -out->numel), out->numel);
    Job job = {{flips ? -diagonal : diagonal, args->is_lower != flips},
               .to = {data_of(out), out->dtype, out->axes[down].stride, 1},
               .from = {data_of(in), in->dtype, in->axes[down].stride, in->axes[across].stride},
               .rows = out->axes[down].size,
               .columns = out->axes[across].size};
    plan_over(&job.batches, out, ~(3U << (out->rank - 2)), (const Tensor *[]){out, in}, 2);
    job.all_rows = out->numel / job.columns, job.rows_per_task = ceil_div(GRAIN, job.columns);
    return parallel_for(ceil_div(job.all_rows, job.rows_per_task), 0, triangle_task, &job);
}
