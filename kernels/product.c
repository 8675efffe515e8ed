#include "kernels/product.h"

#include "kernels/arguments.h"

static Matrix last_two_dims(const Tensor *t) {
    return (Matrix){data_of(t), t->dtype, broadcast_stride(t, 0, 2), broadcast_stride(t, 1, 2)};
}

static void swap(int64_t *x, int64_t *y) {
    int64_t old = *x;
    *x = *y;
    *y = old;
}

void transpose_product(Product *p) {
    Matrix a = p->a;
    p->a = transposed(p->b), p->b = transposed(a);
    p->c = transposed(p->c), p->addend = transposed(p->addend);
    swap(&p->m, &p->n);
    for (Plan *plan = &p->batches; plan; plan = plan == &p->batches ? &p->terms : NULL)
        for (int level = 0; level < plan->depth; level++)
            swap(&plan->levels[level].strides[PRODUCT_A], &plan->levels[level].strides[PRODUCT_B]);
}

static bool extends(int64_t size, int64_t stride, int64_t next_stride) {
    return size == 1 || next_stride == size * stride;
}

/* Batches that share b are more rows of one product. */
static void fold_batches_into_rows(Product *p) {
    const int64_t *next = p->batches.levels[0].strides;
    if (p->batches.depth == 0 || next[PRODUCT_B] != 0 || !extends(p->m, p->a.row_stride, next[PRODUCT_A]) ||
        !extends(p->m, p->c.row_stride, next[PRODUCT_C]) ||
        !extends(p->m, p->addend.row_stride, next[PRODUCT_ADDEND]))
        return;
    if (p->m == 1) {
        p->a.row_stride = next[PRODUCT_A];
        p->c.row_stride = next[PRODUCT_C];
        p->addend.row_stride = next[PRODUCT_ADDEND];
    }
    p->m *= p->batches.levels[0].size;
    plan_remove(&p->batches, 0);
}

static void fold_terms_into_depth(Product *p) {
    for (int level = 0; level < p->terms.depth; level++) {
        const int64_t *next = p->terms.levels[level].strides;
        if (!extends(p->k, p->a.column_stride, next[PRODUCT_A]) ||
            !extends(p->k, p->b.row_stride, next[PRODUCT_B]))
            continue;
        if (p->k == 1)
            p->a.column_stride = next[PRODUCT_A], p->b.row_stride = next[PRODUCT_B];
        p->k *= p->terms.levels[level].size;
        plan_remove(&p->terms, level--);
    }
}

void product_plan(Product *p, const Launch *launch) {
    const Tensor *c = launch->out, *a = launch->in[0], *b = launch->in[1];
    p->has_addend = launch->count > 2;
    const Tensor *operands[PRODUCT_OPERANDS] = {c, a, b, p->has_addend ? launch->in[2] : c};
    const int *swapped = ((const MatmulArgs *)launch->args)->transposed;
    p->m = c->axes[c->rank - 2].size, p->n = c->axes[c->rank - 1].size;
    p->k = a->axes[a->rank - 1 - swapped[0]].size;
    p->a = swapped[0] ? transposed(last_two_dims(a)) : last_two_dims(a);
    p->b = swapped[1] ? transposed(last_two_dims(b)) : last_two_dims(b);
    p->c = last_two_dims(c);
    p->addend = last_two_dims(operands[PRODUCT_ADDEND]);

    plan_start(&p->batches, PRODUCT_OPERANDS);
    plan_start(&p->terms, PRODUCT_OPERANDS);
    int rank = (int)max64(c->rank, max64(a->rank, b->rank));
    for (int d = 0; d < rank - 2; d++) {
        Level level = {.size = 1};
        for (int i = 0; i < PRODUCT_OPERANDS; i++) {
            int own = d - (rank - operands[i]->rank);
            level.size = max64(level.size, own < 0 ? 1 : operands[i]->axes[own].size);
            level.strides[i] = broadcast_stride(operands[i], d, rank);
        }
        plan_add(level.strides[PRODUCT_C] ? &p->batches : &p->terms, &level);
    }
    plan_finish(&p->batches);
    plan_finish(&p->terms);

    fold_terms_into_depth(p);
    if (p->n > 1 && p->c.column_stride != 1)
        transpose_product(p);
    fold_batches_into_rows(p);
    if (p->n == 1) {
        transpose_product(p);
        fold_batches_into_rows(p);
    }
    if (p->n == 1 && p->m > 1)
        transpose_product(p);
}

ct_dtype product_arithmetic(const Launch *launch) {
    ct_dtype a = launch->in[0]->dtype, b = launch->in[1]->dtype;
    bool wide = a == CT_F64 || b == CT_F64 || launch->out->dtype == CT_F64 || (!is_float(a) && !is_float(b));
    return wide ? CT_F64 : CT_F32;
}
