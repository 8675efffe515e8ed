/* The register-tile kernels of the matrix product. Each element's terms are added in the order of k, whatever
 * tile it falls in, so results do not depend on how c is cut up. */
#pragma once

#include "kernels/cpu/loops/vector.h"

/* sum + a * b, as the including file means it. */
INLINE Value add_product(Value sum, Element a, Value b);

/* The tile's sums, one row of b and one element of a fill the registers: 16 of them, or 32 with AVX-512. */
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, PANEL_WIDTH = TILE_VECTORS * LANES };

enum { PREFETCH_FROM = 64 };

typedef Value Tile[TILE_ROWS][TILE_VECTORS];

INLINE void add_strided(Tile sums, const GemmBlock *block, const Element *b, int rows, int vectors) {
    const int64_t a_row = block->a_row_stride, a_column = block->a_column_stride, b_row = block->b_row_stride;
    const Element *a = block->a;
#pragma GCC unroll 2
    for (int64_t left = block->k; left > 0; left--, a += a_column, b += b_row) {
#pragma GCC unroll 24
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] =
                add_product(sums[i / vectors][i % vectors], a[i / vectors * a_row],
                            load(b + (int64_t)(i % vectors) * LANES));
    }
}

INLINE void add_gathered(Tile sums, const GemmBlock *block, const Element *panel, int rows, int vectors) {
    const int64_t a_column = block->a_column_stride, b_row = block->b_row_stride, k = block->k;
    const Element *a[TILE_ROWS];
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++)
        a[row] = (const Element *)block->a + block->a_rows[row];
    for (const GemmRun *run = block->runs, *end = run + block->run_count; run < end; run++) {
        const Element *b = panel + run->b_row * b_row, *last = b + k * b_row;
        int64_t at = run->a_offset;
        do {
#pragma GCC unroll 24
            for (int i = 0; i < rows * vectors; i++)
                sums[i / vectors][i % vectors] =
                    add_product(sums[i / vectors][i % vectors], a[i / vectors][at],
                                load(b + (int64_t)(i % vectors) * LANES));
            at += a_column;
        } while ((b += b_row) != last);
    }
}

/* The last vector of each row of a tile, where c ends inside it. */
static void store_partly(const GemmBlock *block, const Value *sums, int64_t column) {
    const int count = (int)(block->n - column);
    const Element *addend = block->addend;
    for (int64_t row = 0; row < block->m; row++)
        store_some((Element *)block->c + row * block->c_row_stride + column,
                   addend ? sums[row] + load_some(addend + row * block->addend_row_stride + column, count)
                          : sums[row],
                   count);
}

/* Vectors `first` to `end` of each row of a tile. */
INLINE void store_tile(const GemmBlock *block, Tile sums, int64_t column, int rows, int first, int end) {
    const int vectors = end - first;
    const int64_t c_row = block->c_row_stride, addend_row = block->addend_row_stride;
    Element *c = (Element *)block->c + column;
    if (block->addend) {
        const Element *addend = (const Element *)block->addend + column;
#pragma GCC unroll 24
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][first + i % vectors] +=
                load(addend + i / vectors * addend_row + (int64_t)(first + i % vectors) * LANES);
    }
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; i++)
        store(c + i / vectors * c_row + (int64_t)(first + i % vectors) * LANES,
              sums[i / vectors][first + i % vectors]);
}

/* Covers all n columns with tiles of a constant size. */
INLINE void multiply_strip(const GemmBlock *block, int rows, int vectors, bool gathers) {
    const Element *panel = block->b;
    for (int64_t column = 0; column < block->n; column += PANEL_WIDTH, panel += block->b_panel_stride) {
        Tile sums;
#pragma GCC unroll 24
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] = (Value){0};
        /* A deep tile takes long enough for its place in c to arrive from memory. */
        if (!gathers && block->k >= PREFETCH_FROM)
#pragma GCC unroll 24
            for (int i = 0; i < rows * vectors; i += CACHE_LINE / VECTOR_BYTES)
                __builtin_prefetch((Element *)block->c + column + i / vectors * block->c_row_stride +
                                       (int64_t)(i % vectors) * LANES,
                                   1);
        if (gathers)
            add_gathered(sums, block, panel, rows, vectors);
        else
            add_strided(sums, block, panel, rows, vectors);

        const int64_t last = column + (int64_t)(vectors - 1) * LANES;
        store_tile(block, sums, column, rows, 0, vectors - 1);
        if (last + LANES <= block->n) {
            store_tile(block, sums, column, rows, vectors - 1, vectors);
        } else {
            Value ends[TILE_ROWS];
#pragma GCC unroll 6
            for (int row = 0; row < rows; row++)
                ends[row] = sums[row][vectors - 1];
            store_partly(block, ends, last);
        }
    }
}

#define EACH_HEIGHT(X, vectors) \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#if VECTOR_BYTES == 64
#define EACH_TILE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#else
#define EACH_TILE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#endif
#define SPECIALISE(rows, vectors)                                     \
    static void strip_##rows##x##vectors(const GemmBlock *block) {    \
        multiply_strip(block, rows, vectors, false);                  \
    }                                                                 \
    static void gathered_##rows##x##vectors(const GemmBlock *block) { \
        multiply_strip(block, rows, vectors, true);                   \
    }
EACH_TILE(SPECIALISE)

#define ENTRY(rows, vectors) [rows][vectors] = {strip_##rows##x##vectors, gathered_##rows##x##vectors},
static void (*const strips[TILE_ROWS + 1][TILE_VECTORS + 1][2])(const GemmBlock *) = {EACH_TILE(ENTRY)};

/* Runs the next `rows` rows of some columns, and moves on past them. */
INLINE void take_strip(GemmBlock *strip, int64_t rows, int64_t vectors) {
    strip->m = rows;
    strips[rows][vectors][strip->a_rows != NULL](strip);
    if (strip->a_rows)
        strip->a_rows += rows;
    else
        strip->a = (const Element *)strip->a + rows * strip->a_row_stride;
    strip->c = (Element *)strip->c + rows * strip->c_row_stride;
    if (strip->addend)
        strip->addend = (const Element *)strip->addend + rows * strip->addend_row_stride;
}

/* The edge is the last panel, if it has fewer vectors than the others. */
static void multiply(const GemmBlock *block) {
    const int64_t vectors = ceil_div(block->n, LANES), edge_vectors = vectors % TILE_VECTORS,
                  panels = vectors / TILE_VECTORS;
    GemmBlock body = *block, edge;
    GemmBlock *rest = panels ? &edge : &body;
    if (panels && edge_vectors) {
        edge = *block, body.n = panels * PANEL_WIDTH, edge.n -= body.n;
        edge.b = (const Element *)edge.b + panels * edge.b_panel_stride;
        edge.c = (Element *)edge.c + body.n;
        edge.addend = edge.addend ? (const Element *)edge.addend + body.n : NULL;
    }
    for (int64_t left = block->m, rows; left > 0; left -= rows) {
        /* A tile of under four rows waits on its own sums, so the last two share their rows evenly. */
        rows = left <= TILE_ROWS ? left : left < 2 * (int64_t)TILE_ROWS ? (left + 1) / 2 : TILE_ROWS;
        if (panels)
            take_strip(&body, rows, TILE_VECTORS);
        if (edge_vectors)
            take_strip(rest, rows, edge_vectors);
    }
}
