/* The loops of the matrix product in one compute dtype. */
#include "kernels/cpu/loops/fold.h"
#include "kernels/cpu/loops/tiles.h"

enum { DOTS_AT_ONCE = 4, DEPTHWISE_ROWS = 8, NARROW_ROWS_AHEAD = 64 };

INLINE Value add_product(Value sum, Element a, Value b) {
    return sum + a * b;
}

static void pack(void *panels, const void *b, int64_t k, int64_t n, int64_t row_stride) {
    int64_t whole = n / PANEL_WIDTH * PANEL_WIDTH;
    for (int64_t row = 0; row < k; row++) {
        const Element *from = (const Element *)b + row * row_stride;
        Element *to = (Element *)panels + row * PANEL_WIDTH;
        for (int64_t column = 0; column < whole; column += PANEL_WIDTH, to += k * PANEL_WIDTH)
            for (int64_t i = 0; i < PANEL_WIDTH; i += LANES)
                store(to + i, load(from + column + i));
        if (whole == 0)
            __builtin_prefetch(from + NARROW_ROWS_AHEAD * row_stride);
        for (int64_t i = 0; whole + i < n; i += LANES)
            store(to + i, load_some(from + whole + i, (int)min64(LANES, n - whole - i)));
    }
}

/* The last vector overlaps the one before it, which may belong to the previous step, and its repeated lanes
 * are left out. */
INLINE void dot_columns(const GemmBlock *block, int64_t row, int64_t column, int count) {
    const Element *a = (const Element *)block->a + row * block->a_row_stride;
    const int64_t k = block->k, b_column = block->b_panel_stride;
    const Element *b = (const Element *)block->b + column * b_column;
    Value sums[DOTS_AT_ONCE][2] = {0};
    int64_t p = 0;
    for (; p + 2 * (int64_t)LANES <= k; p += 2 * (int64_t)LANES)
#pragma GCC unroll 8
        for (int64_t i = 0; i < 2 * (int64_t)count; i++)
            sums[i / 2][i % 2] +=
                load(a + p + i % 2 * LANES) * load(b + i / 2 * b_column + p + i % 2 * LANES);
    for (; p < k; p += LANES) {
        int64_t first = min64(p, k - LANES);
        Mask fresh = lane_numbers() >= (ElementBits)(p - first);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            sums[i][0] += where(fresh, load(a + first) * load(b + i * b_column + first), 0);
    }
    Element *c = (Element *)block->c + row * block->c_row_stride + column;
    const Element *addend = block->addend;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        c[i] = fold_lanes(FOLD_SUM, sums[i][0] + sums[i][1]) +
               (addend ? addend[row * block->addend_row_stride + column + i] : 0);
}

static void dots(const GemmBlock *block) {
    int64_t column = 0;
    for (; column + DOTS_AT_ONCE <= block->n; column += DOTS_AT_ONCE)
        for (int64_t row = 0; row < block->m; row++)
            dot_columns(block, row, column, DOTS_AT_ONCE);
    for (; column < block->n; column++)
        for (int64_t row = 0; row < block->m; row++)
            dot_columns(block, row, column, 1);
}

INLINE void depthwise_rows(const GemmBlock *block, int64_t row, int rows, int64_t column, int lanes) {
    const Element *a = (const Element *)block->a + column, *b = (const Element *)block->b + column,
                  *addend = block->addend;
    Value sums[DEPTHWISE_ROWS] = {0};
    for (const GemmRun *run = block->runs; run < block->runs + block->run_count; run++) {
        Value factor = load_some(b + run->b_row * block->b_row_stride, lanes);
#pragma GCC unroll 8
        for (int i = 0; i < rows; i++)
            sums[i] += load_some(a + block->a_rows[row + i] + run->a_offset, lanes) * factor;
    }
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++)
        store_some((Element *)block->c + (row + i) * block->c_row_stride + column,
                   addend ? sums[i] + load_some(addend + (row + i) * block->addend_row_stride + column, lanes)
                          : sums[i],
                   lanes);
}

static void depthwise(const GemmBlock *block) {
    for (int64_t row = 0, rows; row < block->m; row += rows) {
        rows = block->m - row >= DEPTHWISE_ROWS ? DEPTHWISE_ROWS : 1;
        int64_t column = 0;
        for (; column + LANES <= block->n; column += LANES) {
            if (rows == 1)
                depthwise_rows(block, row, 1, column, LANES);
            else
                depthwise_rows(block, row, DEPTHWISE_ROWS, column, LANES);
        }
        for (int64_t i = 0; column < block->n && i < rows; i++)
            depthwise_rows(block, row + i, 1, column, (int)(block->n - column));
    }
}

static void tiny(const TinyProduct *p) {
    const Element alpha = (Element)p->alpha, beta = (Element)p->beta;
    for (int64_t i = 0; i < p->m; i++) {
        for (int64_t j = 0; j < p->n; j++) {
            const Element *a = (const Element *)p->a.data + i * p->a.row_stride,
                          *b = (const Element *)p->b.data + j * p->b.column_stride;
            Element *c = (Element *)p->c.data + i * p->c.row_stride + j * p->c.column_stride, sum = 0;
            for (int64_t left = p->k; left > 0; left--, a += p->a.column_stride, b += p->b.row_stride) {
                sum += *a * *b;
                __asm__(""); /* it is too short to be vectorised */
            }
            *c = beta == 0 ? alpha * sum : alpha * sum + beta * *c;
        }
    }
}

const GemmLoops PER_TYPE(gemm) = {
    LANES, TILE_ROWS,          PANEL_WIDTH,           multiply,           pack, dots, depthwise,
    tiny,  PER_TYPE(triangle), PER_TYPE(small_solve), PER_TYPE(symmetric)};
