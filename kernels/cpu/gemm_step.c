#include "kernels/cpu/gemm_step.h"

#include "kernels/cpu/blis_gemm.h"
#include "kernels/cpu/panels.h"

#include <string.h>

static GemmBlock as_block(const GemmStep *step) {
    return (GemmBlock){.m = step->m,
                       .n = step->n,
                       .k = step->k,
                       .a = step->a.data,
                       .a_row_stride = step->a.row_stride,
                       .a_column_stride = step->a.column_stride,
                       .b = step->b.data,
                       .b_row_stride = step->b.row_stride,
                       .b_panel_stride = step->b.column_stride,
                       .c = step->c.data,
                       .c_row_stride = step->c.row_stride,
                       .addend = step->has_addend ? step->addend.data : NULL,
                       .addend_row_stride = step->addend.row_stride};
}

GemmStep step_part(GemmStep step, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    step.m = rows, step.n = columns;
    step.a = matrix_at(step.a, row, 0), step.b = matrix_at(step.b, 0, column);
    step.c = matrix_at(step.c, row, column), step.addend = matrix_at(step.addend, row, column);
    return step;
}

static void multiply_packing_a(const GemmMethod *method, const GemmStep *step, GemmBlock block,
                               char *buffer) {
    Matrix packed = dense_matrix(buffer, step->c.dtype, step->k);
    if (abs64(step->a.row_stride) < abs64(step->a.column_stride))
        packed.row_stride = 1, packed.column_stride = PACKED_A_ROWS;
    block.a = buffer, block.a_row_stride = packed.row_stride, block.a_column_stride = packed.column_stride;
    for (int64_t row = 0; row < step->m; row += PACKED_A_ROWS) {
        block.m = min64(PACKED_A_ROWS, step->m - row);
        block.c = matrix_at(step->c, row, 0).data;
        block.addend = step->has_addend ? matrix_at(step->addend, row, 0).data : NULL;
        copy_block(packed, matrix_at(step->a, row, 0), block.m, block.k);
        method->loops->multiply(&block);
    }
}

static void multiply_tiles(const GemmMethod *method, const GemmStep *step, bool packs_b, char *scratch) {
    const int64_t width = method->loops->panel_width;
    if (packs_b)
        pack_panels(step->b, step->k, step->n, step->c.dtype, scratch);
    GemmBlock block = as_block(step);
    block.b_panel_stride = packs_b ? step->k * width : width;
    if (packs_b)
        block.b = scratch, block.b_row_stride = width;
    if (method->pack_a)
        multiply_packing_a(method, step, block, scratch + method->packed_b_bytes);
    else
        method->loops->multiply(&block);
}

/* b's rows or its columns are contiguous. Columns, of an even length, are pairs already. */
static void multiply_pairs(const GemmMethod *method, const GemmStep *step, char *scratch) {
    const int64_t pairs = ceil_div(step->k, 2), width = method->loops->panel_width;
    if (step->b.column_stride == 1)
        method->loops->pack(scratch, step->b.data, step->k, step->n, step->b.row_stride);
    else
        pack_panels((Matrix){step->b.data, CT_F32, 1, step->b.column_stride / 2}, pairs, step->n, CT_F32,
                    scratch);
    const Matrix a = dense_matrix(scratch + method->packed_b_bytes, CT_BF16, 2 * pairs);
    for (int64_t row = 0; row < step->m; row += PACKED_A_ROWS) {
        const GemmStep part = step_part(*step, row, min64(PACKED_A_ROWS, step->m - row), 0, step->n);
        if (step->k % 2)
            memset(a.data, 0, (size_t)(part.m * pairs) * sizeof(float));
        copy_block(a, part.a, part.m, part.k);
        GemmBlock block = as_block(&part);
        block.k = pairs, block.a = a.data, block.a_row_stride = pairs, block.a_column_stride = 1;
        block.b = scratch, block.b_row_stride = width, block.b_panel_stride = pairs * width;
        method->loops->multiply(&block);
    }
}

void run_gemm_step(const GemmMethod *method, GemmStep *step, char *scratch) {
    /* An addend that the kernel cannot read as it is goes into c first. */
    if (step->has_addend && step->addend.data != step->c.data &&
        (method->kernel == BY_BLIS || step->addend.dtype != step->c.dtype ||
         (step->addend.column_stride != 1 && step->n > 1))) {
        copy_block(step->c, step->addend, step->m, step->n);
        step->addend = step->c;
    }
    if (method->kernel == BY_BLIS) {
        blis_multiply(step->c, step->a, step->b, step->m, step->n, step->k, step->has_addend);
    } else if (method->kernel == BY_PAIRS) {
        multiply_pairs(method, step, scratch);
    } else if (method->kernel == BY_DOTS) {
        GemmBlock block = as_block(step);
        method->loops->dots(&block);
    } else if (method->pack_b || step->n % method->loops->lanes == 0) {
        multiply_tiles(method, step, method->pack_b, scratch);
    } else {
        /* Only a packed panel may be read past its last column. */
        int64_t whole = step->n / method->loops->panel_width * method->loops->panel_width;
        GemmStep left = step_part(*step, 0, step->m, 0, whole),
                 right = step_part(*step, 0, step->m, whole, step->n - whole);
        if (whole)
            multiply_tiles(method, &left, false, scratch);
        multiply_tiles(method, &right, true, scratch);
    }
}
