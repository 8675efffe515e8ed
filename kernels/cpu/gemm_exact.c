/* The integer product for values too large to sum exactly in f64. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/parallel.h"

enum { WIDTH = 64, DEPTH = 64 };

typedef __int128_t Wide;

typedef struct {
    const Product *product;
    int64_t across;
    _Atomic bool overflow;
} Job;

static inline Wide widen(int64_t bits, bool is_unsigned) {
    return is_unsigned ? (Wide)(uint64_t)bits : (Wide)bits;
}

/* Adds one row of a times a block of b to sums. Returns whether 128 bits overflowed. */
static bool accumulate(Wide *sums, Matrix a, Matrix b, int64_t k, int64_t n) {
    int64_t a_buffer[DEPTH], b_buffer[WIDTH * DEPTH];
    bool a_unsigned = a.dtype == CT_U64, b_unsigned = b.dtype == CT_U64, overflow = false;
    const int64_t *row = dense_block(a, compute_dtype(a.dtype), 1, k, a_buffer);
    const int64_t *block = dense_block(b, compute_dtype(b.dtype), k, n, b_buffer);
    for (int64_t j = 0; j < n; j++) {
        Wide sum = sums[j];
        for (int64_t p = 0; p < k; p++) {
            Wide term = (Wide)((__uint128_t)widen(row[p], a_unsigned) *
                               (__uint128_t)widen(block[p * n + j], b_unsigned));
            overflow |= __builtin_add_overflow(sum, term, &sum) | (a_unsigned && b_unsigned && term < 0);
        }
        sums[j] = sum;
    }
    return overflow;
}

static void row_task(void *opaque, int64_t task, void *scratch) {
    Job *job = opaque;
    const Product *p = job->product;
    int64_t column = task % job->across * WIDTH, row = task / job->across % p->m,
            n = min64(WIDTH, p->n - column);
    int64_t batch[PLAN_OPERANDS], term[PLAN_OPERANDS], results[WIDTH] = {0};
    plan_offsets(&p->batches, 0, task / job->across / p->m, batch);
    Matrix addend = matrix_at(matrix_moved(p->addend, batch[PRODUCT_ADDEND]), row, column);
    if (p->has_addend)
        copy_block(dense_matrix(results, compute_dtype(addend.dtype), n), addend, 1, n);
    Wide sums[WIDTH];
    for (int64_t j = 0; j < n; j++)
        sums[j] = widen(results[j], addend.dtype == CT_U64);

    bool overflow = false;
    for (int64_t t = 0; t < plan_count(&p->terms, 0); t++) {
        plan_offsets(&p->terms, 0, t, term);
        Matrix a = matrix_moved(p->a, batch[PRODUCT_A] + term[PRODUCT_A]);
        Matrix b = matrix_moved(p->b, batch[PRODUCT_B] + term[PRODUCT_B]);
        for (int64_t first = 0; first < p->k; first += DEPTH)
            overflow |= accumulate(sums, matrix_at(a, row, first), matrix_at(b, first, column),
                                   min64(DEPTH, p->k - first), n);
    }
    for (int64_t j = 0; j < n; j++) {
        overflow |= sums[j] < dtype_facts[p->c.dtype].min || sums[j] > dtype_facts[p->c.dtype].max;
        results[j] = (int64_t)sums[j];
    }
    copy_block(matrix_at(matrix_moved(p->c, batch[PRODUCT_C]), row, column), dense_matrix(results, CT_I64, n),
               1, n);
    if (overflow)
        job->overflow = true;
}

void gemm_exact(const Product *product, bool *overflow) {
    Job job = {product, ceil_div(product->n, WIDTH), false};
    parallel_for(job.across * product->m * plan_count(&product->batches, 0), 0, row_task, &job);
    *overflow = job.overflow;
}
