/* Chooses the arithmetic for a matrix product, and turns its sums into the result's dtype. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"
#include "tensor/pool.h"

#include <math.h>

/* Sums in the compute dtype, laid out as the result is, once for each split. */
typedef struct {
    Tensor *out;
    Matrix sums;
    int64_t splits;
    _Atomic bool overflow;
} Staged;

static void finish_task(void *job, int64_t task, void *scratch) {
    Staged *staged = job;
    const Tensor *out = staged->out;
    int64_t first = task * GRAIN, count = min64(GRAIN, out->numel - first);
    Matrix sums = matrix_at(staged->sums, 0, first);
    const FoldLoop *folds = loops_for(sums.dtype)->fold->of;
    if (staged->splits > 1)
        folds[FOLD_SUM].rows(sums.data, matrix_at(sums, 1, 0).data, staged->splits - 1, count,
                             sums.row_stride);
    if (!is_float(out->dtype)) {
        double least, most;
        folds[FOLD_MIN].lines(&least, sums.data, 1, count, 0);
        folds[FOLD_MAX].lines(&most, sums.data, 1, count, 0);
        if (!dtype_holds(out->dtype, (int64_t)least) || !dtype_holds(out->dtype, (int64_t)most))
            staged->overflow = true;
    }
    copy_block(matrix_moved(dense_matrix(data_of(out), out->dtype, 0), first), sums, 1, count);
}

static ct_status multiply_in(ct_dtype compute, Product *product, Tensor *out, bool *overflow) {
    int64_t splits = gemm_splits(product);
    if (splits == 1 && out->dtype == compute)
        return gemm(product, 1, 0);
    size_t bytes = (size_t)(splits * out->numel * dtype_size(compute));
    Staged staged = {out, dense_matrix(pool_take(bytes), compute, out->numel), splits, false};
    if (!staged.sums.data)
        return CT_ERR_MEMORY;
    product->c.data = staged.sums.data, product->c.dtype = compute;
    ct_status status = gemm(product, splits, out->numel);
    if (status == CT_OK)
        parallel_for(ceil_div(out->numel, GRAIN), 0, finish_task, &staged);
    pool_give(staged.sums.data, bytes);
    *overflow = staged.overflow;
    return status;
}

/* A bound on the absolute values. That of a narrow dtype is low enough without looking. */
static double magnitude(Tensor *t) {
    double least, most;
    if (dtype_size(t->dtype) <= 2)
        return (double)dtype_facts[t->dtype].max + 1;
    if (cpu_fold_all(t, FOLD_MIN, CT_F64, &least) || cpu_fold_all(t, FOLD_MAX, CT_F64, &most))
        return HUGE_VAL;
    return fmax(-least, most);
}

/* Then every partial sum is an integer that f64 holds, and the float kernels are exact. */
static bool exact_in_f64(const Launch *launch, const Product *product) {
    double terms = (double)product->k * (double)plan_count(&product->terms, 0);
    double addend = product->has_addend ? magnitude(launch->in[2]) : 0;
    return magnitude(launch->in[0]) * magnitude(launch->in[1]) * terms + addend < 0x1p52;
}

ct_status cpu_matmul(const Launch *launch) {
    Product product;
    product_plan(&product, launch);
    bool overflow = false;
    ct_status status = CT_OK;
    if (is_float(launch->out->dtype) || exact_in_f64(launch, &product))
        status = multiply_in(product_arithmetic(launch), &product, launch->out, &overflow);
    else
        gemm_exact(&product, &overflow);
    return overflow ? report_fault((FaultReport){SUM_OVERFLOW, launch->name, launch->out->dtype}) : status;
}
