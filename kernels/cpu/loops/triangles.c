/* The parts of LAPACK's work that are not matrix products. */
#include "kernels/cpu/loops/fold.h"

enum { COLUMNS_AT_ONCE = 4 };

typedef Element Factors[SMALL_TRIANGLE][SMALL_TRIANGLE];

/* Each lane is a column of b. */
INLINE void apply_to_lanes(Factors factors, bool inverts, Element *b, Matrix strides) {
    Value rows[SMALL_TRIANGLE] = {0};
#pragma GCC unroll 8
    for (int i = 0; i < SMALL_TRIANGLE; i++) {
        const Element *row = b + i * strides.row_stride;
        if (strides.column_stride == 1)
            rows[i] = load(row);
        for (int lane = 0; strides.column_stride != 1 && lane < LANES; lane++)
            rows[i][lane] = row[lane * strides.column_stride];
    }
#pragma GCC unroll 8
    for (int step = 0; step < SMALL_TRIANGLE; step++) {
        const int i = inverts ? step : SMALL_TRIANGLE - 1 - step;
        Value sum = inverts ? rows[i] : rows[i] * factors[i][i];
#pragma GCC unroll 8
        for (int j = 0; j < i; j++)
            sum += factors[i][j] * rows[j];
        rows[i] = inverts ? sum / factors[i][i] : sum;
        Element *row = b + i * strides.row_stride;
        if (strides.column_stride == 1)
            store(row, rows[i]);
        for (int lane = 0; strides.column_stride != 1 && lane < LANES; lane++)
            row[lane * strides.column_stride] = rows[i][lane];
    }
}

/* A row at a time, so that the columns' divisions overlap. */
static void apply_to_rest(Matrix lower, int64_t size, bool is_unit, bool inverts, Matrix b, int64_t first,
                          int64_t end) {
    for (int64_t step = 0; step < size; step++) {
        const int64_t i = inverts ? step : size - 1 - step;
        const Element *row = (const Element *)lower.data + i * lower.row_stride,
                      diagonal = is_unit ? 1 : row[i * lower.column_stride];
        for (int64_t column = first; column < end; column++) {
            Element *x = (Element *)b.data + column * b.column_stride, sum = 0;
            for (int64_t j = 0; j < i; j++)
                sum += row[j * lower.column_stride] * x[j * b.row_stride];
            x += i * b.row_stride;
            *x = inverts ? (*x - sum) / diagonal : *x * diagonal + sum;
        }
    }
}

void PER_TYPE(triangle)(Matrix lower, int64_t size, bool is_unit, bool inverts, Matrix b, int64_t count) {
    const int64_t whole = size == SMALL_TRIANGLE ? count / LANES * LANES : 0;
    apply_to_rest(lower, size, is_unit, inverts, b, whole, count);
    if (whole == 0)
        return;
    Factors factors;
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++)
            factors[i][j] =
                i == j && is_unit
                    ? 1
                    : ((const Element *)lower.data)[i * lower.row_stride + j * lower.column_stride] *
                          (Element)(inverts && j < i ? -1 : 1);
    for (int64_t column = 0; column < whole; column += LANES) {
        if (inverts)
            apply_to_lanes(factors, true, (Element *)b.data + column * b.column_stride, b);
        else
            apply_to_lanes(factors, false, (Element *)b.data + column * b.column_stride, b);
    }
}

INLINE void exchange(Element *b, int64_t i, int64_t j, int64_t n, int64_t count) {
    for (Element *x = b; i != j && x < b + count * n; x += n) {
        const Element old = x[i];
        x[i] = x[j], x[j] = old;
    }
}

/* Row i of the columns takes away what the rows from first to end give it. Going by rows lets the divisions
 * overlap. */
INLINE void eliminate(const Element *row, int64_t across, int64_t i, int64_t first, int64_t end, bool divides,
                      Element *b, int64_t n, int64_t count) {
    for (Element *x = b; x < b + count * n; x += n) {
        Element rest = x[i];
        for (int64_t j = first; j < end; j++)
            rest -= row[j * across] * x[j];
        x[i] = divides ? rest / row[i * across] : rest;
    }
}

/* Transposing swaps the strides, and which of the two triangles has the diagonal. */
void PER_TYPE(small_solve)(const void *factors, const int *pivots, int64_t n, bool transposes, void *b,
                           int64_t count) {
    if (n > SMALL_TRIANGLE)
        __builtin_unreachable(); /* which unrolls the loops */
    const Element *lu = factors;
    const int64_t down = transposes ? n : 1, across = transposes ? 1 : n;
    for (int64_t i = 0; !transposes && i < n; i++)
        exchange(b, i, pivots[i] - 1, n, count);
    for (int64_t i = 0; i < n; i++)
        eliminate(lu + i * down, across, i, 0, i, transposes, b, n, count);
    for (int64_t i = n - 1; i >= 0; i--)
        eliminate(lu + i * down, across, i, i + 1, n, !transposes, b, n, count);
    for (int64_t i = n - 1; transposes && i >= 0; i--)
        exchange(b, i, pivots[i] - 1, n, count);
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
