/* Brings a product into a form that cuBLAS takes, or gives it to the integer kernel. */
#include "cuda/blas.h"

enum {
    MOST_PARTIAL_SUMS = 1 << 25,
    SPLIT_FROM_DEPTH = 2048,
    SPLIT_UP_TO_RESULTS = 1 << 14,
    SPLIT_DEPTH = 256
};

static bool multiply_integers(Gpu *gpu, const Launch *launch) {
    Product product;
    product_plan(&product, launch);
    Variant variant = {"product.cu", .kind = PRODUCT_INTEGERS, .compute = CT_I64, .width = 1};
    ProductParameters p = product_parameters(gpu, &product, &variant);
    p.least = dtype_facts[product.c.dtype].min, p.most = dtype_facts[product.c.dtype].max;
    return launch_blocks(gpu, &variant,
                         ceil_div(p.m, PRODUCT_TILE) * ceil_div(p.n, PRODUCT_TILE) * p.batch_count,
                         PRODUCT_TILE * PRODUCT_TILE, &p);
}

/* t if cuBLAS can read it in this dtype, and a row-major copy if not, or if that is insisted on. NULL with
 * the error set. */
static Tensor *readable(Gpu *gpu, Tensor *t, ct_dtype dtype, bool insists) {
    Axis rows = t->axes[t->rank - 2], columns = t->axes[t->rank - 1];
    if (!insists && t->dtype == dtype &&
        blas_accepts((Matrix){NULL, dtype, rows.stride, columns.stride}, rows.size, columns.size))
        return tensor_retain(t);
    Tensor *copy = gpu_temporary(gpu, dtype, row_major(shape_of(t)));
    if (copy && gpu_copy_tensor(gpu, copy, t))
        return copy;
    tensor_release(copy);
    return NULL;
}

/* Adds up the terms. Term i of the innermost level goes to sum i % slots, and the slots run as more batches.
 */
static bool multiply_terms(Gpu *gpu, const Product *whole, int64_t slots, int64_t slot_stride) {
    const Level *inner = whole->terms.levels;
    bool ok = true, adds = false;
    for (int64_t outer = 0, offsets[PLAN_OPERANDS]; outer < plan_count(&whole->terms, 1); outer++) {
        plan_offsets(&whole->terms, 1, outer, offsets);
        for (int64_t first = 0; ok && first < inner->size; first += slots, adds = true) {
            Product part = *whole;
            part.a = matrix_moved(part.a, offsets[PRODUCT_A] + first * inner->strides[PRODUCT_A]);
            part.b = matrix_moved(part.b, offsets[PRODUCT_B] + first * inner->strides[PRODUCT_B]);
            plan_add(&part.batches,
                     &(Level){min64(slots, inner->size - first),
                              {slot_stride, inner->strides[PRODUCT_A], inner->strides[PRODUCT_B]}});
            plan_finish(&part.batches);
            ok = blas_multiply(gpu, &part, adds);
        }
    }
    return ok;
}

static bool fold_slots(Gpu *gpu, Tensor *out, Tensor *sums) {
    Layout layout = row_major(CT_DIMS(out->numel));
    Tensor *flat = tensor_view(gpu->op, out, &layout, 0);
    bool ok = flat && gpu_reduce(gpu, &(Launch){gpu->op, flat, &sums, 1, &(ReduceArgs){FOLD_SUM, 1}});
    tensor_release(flat);
    return ok;
}

/* A long inner dim under a small result is summed in blocks, which is more accurate and fills the GPU. */
static bool is_worth_splitting(const Product *p, const Tensor *out) {
    return p->terms.depth == 0 && p->k >= SPLIT_FROM_DEPTH && out->numel <= SPLIT_UP_TO_RESULTS;
}

/* Makes terms of the whole blocks, and returns the product of what is left over. */
static Product split_depth(Product *p) {
    Product rest = *p;
    int64_t blocks = p->k / SPLIT_DEPTH;
    rest.k = p->k % SPLIT_DEPTH, p->k = SPLIT_DEPTH;
    rest.a = matrix_at(p->a, 0, blocks * SPLIT_DEPTH), rest.b = matrix_at(p->b, blocks * SPLIT_DEPTH, 0);
    plan_add(&p->terms,
             &(Level){blocks, {0, SPLIT_DEPTH * p->a.column_stride, SPLIT_DEPTH * p->b.row_stride}});
    return rest;
}

/* Through sums in the compute dtype, laid out as the result is. The addend has a slot of its own, the last.
 */
static bool multiply_staged(Gpu *gpu, Product *product, Tensor *out, Tensor *addend) {
    Product rest = is_worth_splitting(product, out) ? split_depth(product) : (Product){0};
    int64_t slots = min64(product->terms.levels[0].size, max64(1, MOST_PARTIAL_SUMS / out->numel));
    Layout layout = layout_of(out);
    Tensor *sums = gpu_temporary(gpu, compute_dtype(product->a.dtype),
                                 row_major(CT_DIMS(slots + (addend != NULL), out->numel)));
    Tensor *last = sums ? tensor_view(gpu->op, sums, &layout, sums->numel - out->numel) : NULL;
    if (last)
        product->c.data = data_of(sums), product->c.dtype = sums->dtype;
    rest.c = product->c;
    bool ok = last && (!addend || gpu_copy_tensor(gpu, last, addend)) &&
              multiply_terms(gpu, product, slots, out->numel) &&
              (rest.k == 0 || blas_multiply(gpu, &rest, true)) && fold_slots(gpu, out, sums);
    tensor_release(last);
    tensor_release(sums);
    return ok;
}

static bool multiply_floats(Gpu *gpu, const Launch *launch, Tensor *addend);

/* For a result that is part of a larger tensor. */
static bool multiply_apart(Gpu *gpu, Launch launch, Tensor *addend) {
    Tensor *out = launch.out;
    launch.out = gpu_temporary(gpu, out->dtype, dense_like(out));
    bool ok = launch.out && multiply_floats(gpu, &launch, addend) && gpu_copy_tensor(gpu, out, launch.out);
    tensor_release(launch.out);
    return ok;
}

static bool multiply_floats(Gpu *gpu, const Launch *launch, Tensor *addend) {
    Tensor *out = launch->out;
    Product product;
    product_plan(&product, launch);
    ct_dtype dtype = product.a.dtype;
    if (product.terms.depth > 0 || is_worth_splitting(&product, out) ||
        (out->dtype != dtype && out->dtype != compute_dtype(dtype)) ||
        (addend && addend->dtype != out->dtype))
        return is_packed(out) ? multiply_staged(gpu, &product, out, addend)
                              : multiply_apart(gpu, *launch, addend);
    return (!addend || addend == out || gpu_copy_tensor(gpu, out, addend)) &&
           blas_multiply(gpu, &product, addend != NULL);
}

/* Folding the batches of matrices that cuBLAS accepts can give one that it does not: from rows that repeat or
 * run backwards. Dense operands never do. */
static bool folds_well(const Launch *launch) {
    Product p;
    product_plan(&p, launch);
    return blas_accepts(p.a, p.m, p.k) && blas_accepts(p.b, p.k, p.n);
}

bool gpu_matmul(Gpu *gpu, const Launch *launch) {
    if (!is_float(launch->out->dtype))
        return multiply_integers(gpu, launch);
    ct_dtype dtype = product_arithmetic(launch);
    if (dtype == CT_F32 && launch->in[0]->dtype == launch->in[1]->dtype)
        dtype = launch->in[0]->dtype;
    Tensor *operands[2] = {readable(gpu, launch->in[0], dtype, false)};
    operands[1] = operands[0] ? readable(gpu, launch->in[1], dtype, false) : NULL;
    const Launch plain = {launch->name, launch->out, operands, 2, launch->args};
    bool ok = operands[1] != NULL;
    for (int i = 0; ok && i < 2 && !folds_well(&plain); i++) {
        Tensor *given = operands[i];
        ok = (operands[i] = readable(gpu, given, dtype, true)) != NULL;
        tensor_release(given);
    }
    ok = ok && multiply_floats(gpu, &plain, launch->count > 2 ? launch->in[2] : NULL);
    tensor_release(operands[0]);
    tensor_release(operands[1]);
    return ok;
}
