#include "kernels/cpu/block.h"

#include "kernels/cpu/isa.h"

#include <stdalign.h>

enum { STAGE_ELEMENTS = 512, STAGE_ROWS = 16 };

static void convert_rows(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    Convert *convert = (*isa()->convert)[to.dtype][from.dtype];
    for (int64_t row = 0; row < rows; row++)
        convert(matrix_at(to, row, 0).data, matrix_at(from, row, 0).data, columns);
}

/* Converting loops want contiguous runs, so strided sides pass through buffers. */
static void convert_staged(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    alignas(64) uint64_t before[STAGE_ELEMENTS], after[STAGE_ELEMENTS];
    int64_t width = min64(columns, STAGE_ELEMENTS / min64(rows, STAGE_ROWS)), height = STAGE_ELEMENTS / width;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            int64_t h = min64(height, rows - row), w = min64(width, columns - column);
            Matrix target = matrix_at(to, row, column);
            bool direct = is_dense(target, to.dtype, h, w);
            (*isa()->convert)[to.dtype][from.dtype](
                direct ? (void *)target.data : after,
                dense_block(matrix_at(from, row, column), from.dtype, h, w, before), h * w);
            if (!direct)
                isa()->move(target, dense_matrix(after, to.dtype, w), h, w);
        }
    }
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
             (to.column_stride == 1 && from.column_stride == 1 && (rows == 1 || columns >= STAGE_ROWS)))
        convert_rows(to, from, rows, columns);
    else
        convert_staged(to, from, rows, columns);
}
