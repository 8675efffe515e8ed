/* Triangular solves and products. A triangle is halved until it is small, which leaves nearly all the work to
 * gemm. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lapack/blas.h"
#include "kernels/cpu/parallel.h"

enum { SLAB_WORK = 1 << 20, NARROWEST_SLAB = 64 };

typedef struct {
    Triangle t;
    Matrix b;
    int64_t count, slab;
    double alpha;
    bool inverts;
    _Atomic bool starved;
} Job;

/* The loop takes a lower triangle, so an upper one is read backwards. */
static void apply_small(const Job *job, Triangle t, Matrix b, int64_t count) {
    if (t.is_upper) {
        t.matrix = matrix_at(t.matrix, t.size - 1, t.size - 1), b = matrix_at(b, t.size - 1, 0);
        t.matrix.row_stride *= -1, t.matrix.column_stride *= -1, b.row_stride *= -1;
    }
    loops_for(b.dtype)->gemm->triangle(t.matrix, t.size, t.is_unit, job->inverts, b, count);
}

static void apply(const Job *job, Triangle t, Matrix b, int64_t count) {
    if (t.size <= SMALL_TRIANGLE) {
        apply_small(job, t, b, count);
        return;
    }
    /* One half of b's rows stands alone, and the other depends on it. */
    const int64_t half = round_up(t.size / 2, SMALL_TRIANGLE), alone = t.is_upper ? half : 0,
                  other = half - alone;
    const int64_t alone_size = t.is_upper ? t.size - half : half, other_size = t.size - alone_size;
    const Triangle parts[] = {{matrix_at(t.matrix, alone, alone), alone_size, t.is_upper, t.is_unit},
                              {matrix_at(t.matrix, other, other), other_size, t.is_upper, t.is_unit}};
    const Matrix rows[] = {matrix_at(b, alone, 0), matrix_at(b, other, 0)};
    apply(job, parts[!job->inverts], rows[!job->inverts], count);
    blas_gemm(rows[1], matrix_at(t.matrix, other, alone), rows[0], other_size, count, alone_size,
              job->inverts ? -1 : 1, 1);
    apply(job, parts[job->inverts], rows[job->inverts], count);
}

static void slab_task(void *opaque, int64_t task, void *scratch) {
    Job *job = opaque;
    const int64_t count = min64(job->slab, job->count - task * job->slab);
    const Matrix b = matrix_at(job->b, 0, task * job->slab);
    const bool was_starved = blas_starved;
    if (job->alpha != 1)
        blas_gemm(b, b, b, job->t.size, count, 0, 0, job->alpha);
    blas_starved = false;
    apply(job, job->t, b, count);
    job->starved |= blas_starved;
    blas_starved = was_starved;
}

/* Columns do not depend on one another, so each thread takes slabs of them. */
void blas_triangular(Triangle t, Matrix b, int64_t count, double alpha, bool inverts) {
    if (t.size == 0 || count == 0)
        return;
    Job job = {t, b, count, count, alpha, inverts};
    if (t.size <= SMALL_TRIANGLE && alpha == 1) {
        apply_small(&job, t, b, count);
        return;
    }
    while (job.slab >= 2 * (int64_t)NARROWEST_SLAB && t.size * t.size * job.slab >= SLAB_WORK &&
           (job.slab == count || job.slab > 4 * (int64_t)NARROWEST_SLAB))
        job.slab = round_up(ceil_div(job.slab, 2), 16);
    parallel_for(ceil_div(count, job.slab), 0, slab_task, &job);
    blas_starved |= job.starved;
}
