/* The parts of LAPACK's work that are not matrix products. */
#include "kernels/cpu/loops/fold.h"

enum { COLUMNS_AT_ONCE = 4 };

/* Each lane is a column of b. */
INLINE void apply_to_lanes(Element factors[][SMALL_TRIANGLE], int size, bool inverts, Element *b,
                           Matrix strides, int lanes) {
    Value rows[SMALL_TRIANGLE] = {0};
#pragma GCC unroll 8
    for (int i = 0; i < size; i++) {
        const Element *row = b + i * strides.row_stride;
        rows[i] = strides.column_stride == 1 ? load_some(row, lanes) : (Value){0};
        for (int lane = 0; strides.column_stride != 1 && lane < lanes; lane++)
            rows[i][lane] = row[lane * strides.column_stride];
    }
#pragma GCC unroll 8
    for (int step = 0; step < size; step++) {
        const int i = inverts ? step : size - 1 - step;
        Value sum = inverts ? rows[i] : rows[i] * factors[i][i];
#pragma GCC unroll 8
        for (int j = 0; j < i; j++)
            sum += factors[i][j] * rows[j];
        rows[i] = inverts ? sum / factors[i][i] : sum;
        Element *row = b + i * strides.row_stride;
        if (strides.column_stride == 1)
            store_some(row, rows[i], lanes);
        for (int lane = 0; strides.column_stride != 1 && lane < lanes; lane++)
            row[lane * strides.column_stride] = rows[i][lane];
    }
}

void PER_TYPE(triangle)(Matrix lower, int64_t size, bool is_unit, bool inverts, Matrix b, int64_t count) {
    Element factors[SMALL_TRIANGLE][SMALL_TRIANGLE];
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++)
            factors[i][j] =
                i == j && is_unit
                    ? 1
                    : ((const Element *)lower.data)[i * lower.row_stride + j * lower.column_stride] *
                          (Element)(inverts && j < i ? -1 : 1);
    for (int64_t column = 0; column < count; column += LANES) {
        Element *first = (Element *)b.data + column * b.column_stride;
        if (size == SMALL_TRIANGLE && column + LANES <= count && inverts)
            apply_to_lanes(factors, SMALL_TRIANGLE, true, first, b, LANES);
        else if (size == SMALL_TRIANGLE && column + LANES <= count)
            apply_to_lanes(factors, SMALL_TRIANGLE, false, first, b, LANES);
        else
            apply_to_lanes(factors, (int)size, inverts, first, b, (int)min64(LANES, count - column));
    }
}

/* One pass over these rows of the columns serves for them and for their mirror image. */
INLINE void mirror_columns(const Element *a, int64_t stride, int64_t column, int count, int64_t row,
                           int64_t end, const Element *x, Element *y) {
    Value dots[COLUMNS_AT_ONCE] = {0};
    Element factors[COLUMNS_AT_ONCE], tails[COLUMNS_AT_ONCE] = {0};
    for (int j = 0; j < count; j++)
        factors[j] = x[column + j];
    for (; row + LANES <= end; row += LANES) {
        Value sum = load(y + row);
#pragma GCC unroll 4
        for (int j = 0; j < count; j++) {
            const Value part = load(a + j * stride + row);
            dots[j] += part * load(x + row), sum += part * factors[j];
        }
        store(y + row, sum);
    }
    for (; row < end; row++)
        for (int j = 0; j < count; j++)
            tails[j] += a[j * stride + row] * x[row], y[row] += a[j * stride + row] * factors[j];
    for (int j = 0; j < count; j++)
        y[column + j] += fold_lanes(FOLD_SUM, dots[j]) + tails[j];
}

void PER_TYPE(symmetric)(Matrix matrix, int64_t size, bool is_upper, int64_t first, int64_t end,
                         const void *x, void *y) {
    const int64_t stride = matrix.column_stride;
    for (int64_t column = first, count; column < end; column += count) {
        const Element *a = (const Element *)matrix.data + column * stride;
        count = end - column >= COLUMNS_AT_ONCE ? COLUMNS_AT_ONCE : 1;
        for (int64_t j = 0; j < count; j++)
            for (int64_t i = 0; i < count; i++)
                ((Element *)y)[column + i] +=
                    ((i < j) == is_upper ? a[j * stride + column + i] : a[i * stride + column + j]) *
                    ((const Element *)x)[column + j];
        const int64_t row = is_upper ? 0 : column + count, last = is_upper ? column : size;
        if (count == 1)
            mirror_columns(a, stride, column, 1, row, last, x, y);
        else
            mirror_columns(a, stride, column, COLUMNS_AT_ONCE, row, last, x, y);
    }
}
