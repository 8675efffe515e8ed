/* Adds rows of a half type into a matrix, as an embedding's gradient does. Each row's terms are listed first,
 * so that its sum can be made in f32 with no wide copy of the matrix. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"

#include <cotan/error.h>
#include <stdalign.h>

enum { STRETCH = 1024, NO_TERM = -1 };

typedef struct {
    Matrix totals, terms;
    int64_t rows, width, rows_per_task;
    int64_t *firsts, *nexts; /* of each total, and after each term */
} Job;

static void add_stretch(const Job *job, int64_t row, int64_t column) {
    alignas(CACHE_LINE) float sum[STRETCH], term[STRETCH];
    const int64_t width = min64(STRETCH, job->width - column);
    copy_block(dense_matrix(sum, CT_F32, 0), matrix_at(job->totals, row, column), 1, width);
    for (int64_t i = job->firsts[row]; i != NO_TERM; i = job->nexts[i]) {
        copy_block(dense_matrix(term, CT_F32, 0), matrix_at(job->terms, i, column), 1, width);
        loops_for(CT_F32)->fold->of[FOLD_SUM].rows(sum, term, 1, width, 0);
    }
    copy_block(matrix_at(job->totals, row, column), dense_matrix(sum, CT_F32, 0), 1, width);
}

static void rows_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    for (int64_t row = task * job->rows_per_task; row < min64(job->rows, (task + 1) * job->rows_per_task);
         row++)
        for (int64_t column = 0; job->firsts[row] != NO_TERM && column < job->width; column += STRETCH)
            add_stretch(job, row, column);
}

ct_status cpu_add_half_rows(const Launch *launch) {
    Tensor *index = launch->in[1];
    Job job = {as_matrix(launch->out), as_matrix(launch->in[0]), launch->out->axes[0].size,
               index->axes[1].size};
    const int64_t count = index->axes[0].size;
    if (index->numel == 0)
        return CT_OK;
    const size_t bytes = (size_t)(job.rows + count) * sizeof(int64_t);
    if (cpu_check_index(launch->name, index, job.rows) || !(job.firsts = pool_take(bytes)))
        return ct_error_code();
    job.nexts = job.firsts + job.rows;
    for (int64_t row = 0; row < job.rows; row++)
        job.firsts[row] = NO_TERM;
    for (int64_t i = count - 1; i >= 0; i--) {
        int64_t *first = &job.firsts[((const int64_t *)data_of(index))[i * index->axes[0].stride]];
        job.nexts[i] = *first, *first = i;
    }
    job.rows_per_task = ceil_div(job.rows, ceil_div(index->numel, GRAIN));
    const ct_status status = parallel_for(ceil_div(job.rows, job.rows_per_task), 0, rows_task, &job);
    pool_give(job.firsts, bytes);
    return status;
}
