/* KERNEL_FACTOR on LAPACK. Threads take the members of a batch, or share the products of a single one. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lapack/blas.h"
#include "kernels/cpu/parallel.h"
#include "kernels/factors.h"
#include "tensor/error.h"

#include <cotan/device.h>
#include <lapack.h>
#include <math.h>
#include <string.h>

enum { TASK_WORK = 20000, SHARED_FROM = 200, UNBLOCKED_UP_TO = 16, QR_BLOCK = 64 };

#define LAPACK(name, ...) \
    (job->dtype == CT_F64 ? (void)LAPACK_d##name(__VA_ARGS__) : (void)LAPACK_s##name(__VA_ARGS__))

typedef struct {
    const Launch *launch;
    const FactorArgs *args;
    ct_dtype dtype;
    int64_t count, per_task;
    int reals, integers; /* of workspace */
    _Atomic bool starved;
} Job;

static void factor_qr(const Job *job, const Factors *f, void *work, int *info) {
    LAPACK(geqrf, &f->rows, &f->columns, f->out, &f->rows, f->in[1], work, &job->reals, info);
    memcpy(f->in[0], f->out, (size_t)((int64_t)f->rows * f->least * dtype_size(job->dtype)));
    LAPACK(orgqr, &f->rows, &f->least, &f->least, f->in[0], &f->rows, f->in[1], work, &job->reals, info);
}

static void run(const Job *job, const Factors *f, void *work, int *integers) {
    const FactorArgs *args = job->args;
    const int *m = &f->rows, *n = &f->columns;
    int *info = args->kind < SOLVE_BY_LU ? f->in[job->launch->count - 1] : &(int){0};
    const Triangle triangle = {column_major(f->in[0], job->dtype, *m), *m, args->is_upper, args->is_unit};
    switch (args->kind) {
    case FACTOR_CHOLESKY: LAPACK(potrf2, "L", n, f->out, n, info); break;
    case FACTOR_LU:
        if (*n <= UNBLOCKED_UP_TO)
            LAPACK(getf2, m, n, f->out, m, f->in[0], info);
        else
            LAPACK(getrf2, m, n, f->out, m, f->in[0], info);
        break;
    case FACTOR_QR: factor_qr(job, f, work, info); break;
    case FACTOR_EIGH:
        LAPACK(syevd, "V", "L", n, f->out, n, f->in[0], work, &job->reals, integers, &job->integers, info);
        break;
    case FACTOR_SVD:
        LAPACK(gesdd, "S", m, n, f->out, m, f->in[1], f->in[0], m, f->in[2], n, work, &job->reals, integers,
               info);
        break;
    case SOLVE_BY_LU:
        if (*m <= SMALL_TRIANGLE && *n <= SMALL_TRIANGLE)
            loops_for(job->dtype)->gemm->small_solve(f->in[0], f->in[1], *m, args->transposes, f->out, *n);
        else
            LAPACK(getrs, args->transposes ? "T" : "N", m, n, f->in[0], m, f->in[1], f->out, m, info);
        break;
    case SOLVE_TRIANGULAR:
        blas_triangular(args->transposes ? triangle_transposed(triangle) : triangle,
                        column_major(f->out, job->dtype, *m), *n, 1, true);
    }
}

static void factor_task(void *opaque, int64_t task, void *scratch) {
    Job *job = opaque;
    blas_starved = false;
    int *integers = job->reals ? (int *)((char *)scratch + job->reals * dtype_size(job->dtype)) : NULL;
    Factors f = factors_at(job->launch, task * job->per_task);
    for (int64_t left = min64(job->per_task, job->count - task * job->per_task); left > 0; left--) {
        run(job, &f, scratch, integers);
        if (left > 1)
            next_factors(job->launch, &f);
    }
    job->starved |= blas_starved;
}

/* The sizes that LAPACK documents, with room for its blocks. An SVD of a tall matrix works on its QR. False
 * if they pass its 32-bit integers. */
static bool size_workspace(Job *job, const Factors *f) {
    const int64_t n = f->least, longer = min64(f->rows, 2 * n),
                  blocks = QR_BLOCK * (2 * longer + QR_BLOCK + 1);
    const FactorKind kind = job->args->kind;
    const int64_t reals = kind == FACTOR_QR     ? f->columns * min64(n, QR_BLOCK)
                          : kind == FACTOR_EIGH ? 2 * n * n + 6 * n + blocks
                          : kind == FACTOR_SVD  ? 4 * n * n + 7 * n + blocks
                                                : 0;
    job->reals = (int)reals, job->integers = reals ? 8 * (int)n + 3 : 0;
    return reals <= INT32_MAX;
}

ct_status cpu_factor(const Launch *launch) {
    Job job = {launch, launch->args, launch->out->dtype, factor_count(launch)};
    const Factors first = factors_at(launch, 0);
    if (!size_workspace(&job, &first))
        return FAIL(CT_ERR_SHAPE, "%s: the matrix is too large for LAPACK", launch->name);
    const int64_t work = (int64_t)first.rows * first.columns * first.least + 200;
    job.per_task =
        job.count < threads_at_hand() && first.least >= SHARED_FROM ? job.count : ceil_div(TASK_WORK, work);
    const size_t bytes = (size_t)(job.reals * dtype_size(job.dtype)) + (size_t)job.integers * sizeof(int);
    const ct_status status = parallel_for(ceil_div(job.count, job.per_task), bytes, factor_task, &job);
    return job.starved ? FAIL(CT_ERR_MEMORY, "%s: out of memory", launch->name) : status;
}
