/* A symmetric matrix times a vector, which is half the time of an eigendecomposition. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lapack/blas.h"
#include "kernels/cpu/parallel.h"
#include "tensor/pool.h"

#include <math.h>
#include <string.h>

enum { PART_ELEMENTS = 1 << 14, MOST_PARTS = 8 };

/* Each part takes a run of columns with an equal area, and has a sum of its own. The last column of room is
 * x. */
typedef struct {
    Triangle t;
    Matrix room;
    int64_t parts;
} Job;

static int64_t boundary(const Job *job, int64_t part) {
    const double share = (double)part / (double)job->parts;
    return (int64_t)((double)job->t.size * (job->t.is_upper ? sqrt(share) : 1 - sqrt(1 - share)));
}

static void part_task(void *opaque, int64_t part, void *scratch) {
    const Job *job = opaque;
    char *sum = matrix_at(job->room, 0, part).data;
    memset(sum, 0, (size_t)(job->t.size * dtype_size(job->room.dtype)));
    loops_for(job->room.dtype)
        ->gemm->symmetric(job->t.matrix, job->t.size, job->t.is_upper, boundary(job, part),
                          boundary(job, part + 1), matrix_at(job->room, 0, job->parts).data, sum);
}

void blas_symmetric(Triangle t, Matrix x, Matrix y, double alpha, double beta) {
    Job job = {t, .parts = 1};
    while (job.parts < MOST_PARTS && t.size * t.size >= 4 * job.parts * job.parts * PART_ELEMENTS)
        job.parts *= 2;
    const int64_t leading = round_up(t.size + 1, 16);
    const size_t bytes = (size_t)((job.parts + 1) * leading * dtype_size(x.dtype));
    job.room = column_major(pool_take(bytes), x.dtype, leading);
    if (!job.room.data) {
        blas_starved = true;
        return;
    }
    copy_block(matrix_at(job.room, 0, job.parts), x, t.size, 1);
    parallel_for(job.parts, 0, part_task, &job);
    if (job.parts > 1)
        loops_for(x.dtype)->fold->of[FOLD_SUM].rows(job.room.data, matrix_at(job.room, 0, 1).data,
                                                    job.parts - 1, t.size, leading);
    for (int64_t i = 0; i < t.size; i++)
        set_element(y, i, 0,
                    alpha * element_at(job.room, i, 0) + (beta == 0 ? 0 : beta * element_at(y, i, 0)));
    pool_give(job.room.data, bytes);
}
