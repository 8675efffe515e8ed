#include "kernels/cpu/block.h"

#include "kernels/cpu/isa.h"

#include <stdalign.h>

enum { STAGE_ELEMENTS = 2048, STAGE_ROWS = 32, LEAST_RUN = 16 };

static void convert_rows(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    Convert *convert = (*isa()->convert)[to.dtype][from.dtype];
    for (int64_t row = 0; row < rows; row++)
        convert(matrix_at(to, row, 0).data, matrix_at(from, row, 0).data, columns);
}

/* Converting loops want contiguous runs, so strided sides pass through buffers. */
static void convert_piece(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    alignas(CACHE_LINE) uint64_t before[STAGE_ELEMENTS], after[STAGE_ELEMENTS];
    if (from.row_stride == 1 && rows >= LEAST_RUN && dtype_size(to.dtype) < dtype_size(from.dtype)) {
        /* The narrower elements are the cheaper to transpose. */
        const Matrix narrowed = dense_matrix(after, to.dtype, rows);
        convert_rows(narrowed, transposed(from), columns, rows);
        isa()->move(to, transposed(narrowed), rows, columns);
        return;
    }
    void *values = (void *)dense_block(from, from.dtype, rows, columns, before);
    if (to.column_stride == 1 && columns >= LEAST_RUN) {
        convert_rows(to, dense_matrix(values, from.dtype, columns), rows, columns);
        return;
    }
    const bool is_direct = is_dense(to, to.dtype, rows, columns);
    (*isa()->convert)[to.dtype][from.dtype](is_direct ? (void *)to.data : after, values, rows * columns);
    if (!is_direct)
        isa()->move(to, dense_matrix(after, to.dtype, columns), rows, columns);
}

static void convert_staged(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    int64_t width = min64(columns, STAGE_ELEMENTS / min64(rows, STAGE_ROWS)), height = STAGE_ELEMENTS / width;
    for (int64_t row = 0; row < rows; row += height)
        for (int64_t column = 0; column < columns; column += width)
            convert_piece(matrix_at(to, row, column), matrix_at(from, row, column), min64(height, rows - row),
                          min64(width, columns - column));
}

void copy_block(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    if (columns == 1 || (rows > 1 && abs64(to.row_stride) < abs64(to.column_stride))) {
        to = transposed(to), from = transposed(from);
        int64_t old_rows = rows;
        rows = columns, columns = old_rows;
    }
    if (to.row_stride == columns * to.column_stride && from.row_stride == columns * from.column_stride)
        columns *= rows, rows = 1;
    uint64_t repeated;
    if (to.dtype != from.dtype && rows == 1 && from.column_stride == 0 && columns > 1) {
        (*isa()->convert)[to.dtype][from.dtype](&repeated, from.data, 1);
        from = (Matrix){(char *)&repeated, to.dtype, 0, 0};
    }
    if (to.dtype == from.dtype)
        isa()->move(to, from, rows, columns);
    else if (rows * columns == 1 ||
             (to.column_stride == 1 && from.column_stride == 1 && (rows == 1 || columns >= LEAST_RUN)))
        convert_rows(to, from, rows, columns);
    else
        convert_staged(to, from, rows, columns);
}
