/* The inner loops. The files in loops/ are compiled once for each instruction set and compute dtype, and the
 * drivers beside this file reach them through these tables. */
#pragma once

#include "kernels/cpu/block.h"
#include "kernels/layers.h"

typedef void Convert(void *restrict to, const void *restrict from, int64_t count);
typedef Convert *const ConvertTable[DTYPE_COUNT][DTYPE_COUNT];
typedef void Move(Matrix to, Matrix from, int64_t rows, int64_t columns);

/* in has an entry for each Role. Those that the formula does not name repeat another. out may be one of
 * them. */
typedef Fault PointwiseLoop(void *out, const void *const *in, int64_t count);
/* narrow has a bit for each Role that is bf16 and not f32, and bit ROLE_COUNT for out. */
typedef void Bf16Loop(void *out, const void *const *in, unsigned narrow, int64_t count);
enum { BF16_LOOP_STEP = 16 }; /* divides its count */
typedef struct {
    PointwiseLoop *whole_vectors[ROW_COUNT][1 + MOST_ARITY]; /* the value, then the gradients */
    Fault (*run)(PointwiseLoop *loop, void *out, const void *const *in, int64_t count); /* for any count */
    ScalarFormula *scalars[ROW_COUNT][1 + MOST_ARITY];                                  /* floats only */
    Bf16Loop *on_bf16[ROW_COUNT][1 + MOST_ARITY]; /* NULL but for f32 with AVX2 or more */
} PointwiseLoops;

/* Applies a one-input row to contiguous values. out may be values. */
static inline void map_row(const PointwiseLoops *loops, Row row, void *out, const void *values,
                           int64_t count) {
    const void *in[ROLE_COUNT] = {values, values, values, values, values};
    loops->run(loops->whole_vectors[row][0], out, in, count);
}

typedef struct {
    /* out[i] = the fold of the contiguous line i. */
    void (*lines)(void *out, const void *in, int64_t lines, int64_t length, int64_t line_stride);
    /* Folds the contiguous rows into totals, element by element. */
    void (*rows)(void *totals, const void *in, int64_t rows, int64_t length, int64_t row_stride);
    void (*identity)(void *out, int64_t count);
} FoldLoop;
typedef struct {
    FoldLoop of[FOLD_COUNT];
    void (*divide)(void *values, int64_t count, int64_t divisor);
} FoldLoops;

/* What a running result keeps of a line from one panel to the next. */
typedef struct {
    union {
        double real;
        int64_t integer;
    };
    int64_t position;
} Carry;

/* Up to PANEL_LINES contiguous lines, or the same stretch of each. */
enum { PANEL_LINES = 256, SORT_BYTES_PER_ELEMENT = 32 };
typedef struct {
    int64_t lines, length, out_length;
    int64_t start; /* the position of the stretch in its line */
    void *out;
    const void *in[3];
    void *spare; /* as large as the lines, or SORT_BYTES_PER_ELEMENT for each element of one */
    Carry *carry;
} Panel;
typedef void LineLoop(const Panel *panel);
typedef LineLoop *const LineLoops[LINE_COUNT];

/* Where one stretch of a gathered product's inner dim starts: an offset into each row of a, and a row of b.
 */
typedef struct {
    int64_t a_offset, b_row;
} GemmRun;

/* c = a x b + addend, where b, c and addend have contiguous rows, and addend may be c or NULL. b comes in
 * panels of GemmLoops.panel_width columns, and may be read up to a whole number of vectors. */
typedef struct {
    int64_t m, n, k;
    const void *a;
    int64_t a_row_stride, a_column_stride;
    const void *b;
    int64_t b_row_stride, b_panel_stride;
    void *c;
    int64_t c_row_stride;
    const void *addend;
    int64_t addend_row_stride;
    /* In a gathered product, a's rows start at these offsets, and the inner dim is several runs of k. */
    const int64_t *a_rows;
    const GemmRun *runs;
    int64_t run_count;
} GemmBlock;
/* c = alpha * a x b + beta * c, element by element. With a beta of 0, c is not read. */
typedef struct {
    int64_t m, n, k;
    Matrix a, b, c;
    double alpha, beta;
} TinyProduct;
enum { SMALL_TRIANGLE = 8 }; /* the largest size for GemmLoops.triangle */
typedef struct {
    int lanes, tile_rows, panel_width;
    void (*multiply)(const GemmBlock *block);
    /* Copies contiguous rows into panels, and pads their last vector with zeros. */
    void (*pack)(void *panels, const void *b, int64_t k, int64_t n, int64_t row_stride);
    /* The same product where a's rows and b's columns are contiguous; b_panel_stride is then a column's.
     * It reads back from the end of the k elements by one vector, even if k is less. */
    void (*dots)(const GemmBlock *block);
    /* A gathered product without an inner dim: column j of c is the sum over the runs of a's element j times
     * b's. */
    void (*depthwise)(const GemmBlock *block);
    void (*tiny)(const TinyProduct *product);
    /* b, [size, count], becomes the lower triangle's inverse, or the triangle, times b. */
    void (*triangle)(Matrix lower, int64_t size, bool is_unit, bool inverts, Matrix b, int64_t count);
    /* LAPACK's getrs on dense column-major matrices, of up to that size. */
    void (*small_solve)(const void *lu, const int *pivots, int64_t size, bool transposes, void *b,
                        int64_t count);
    /* y += the terms of a x x that come from these columns of a symmetric matrix's triangle, which are
     * contiguous. */
    void (*symmetric)(Matrix matrix, int64_t size, bool is_upper, int64_t first, int64_t end, const void *x,
                      void *y);
} GemmLoops;

struct UpdateStep;
/* arrays has the operands of KERNEL_UPDATE, up to the step count. */
typedef void UpdateLoop(void *const *arrays, int64_t count, UpdateRule rule, const struct UpdateStep *step);

/* Turns count random words of the compute dtype's width into values; count is at most RANDOM_CHUNK,
 * and a multiple of RANDOM_PADDING. */
enum { RANDOM_CHUNK = 256, RANDOM_PADDING = 32 };
typedef struct {
    void (*uniform)(void *out, const void *words, int64_t count, int mantissa_bits);
    void (*normal)(void *out, const void *words, int64_t count);
} RandomLoops;
typedef void PhiloxLoop(uint32_t *words, uint64_t seed, uint64_t first_block, int64_t blocks);

enum { NORM_ROWS_AT_ONCE = 32, SCORE_ROWS_AT_ONCE = 48 };

/* Rows of a norm, which lie one after another. stats has each row's mean and inverse deviation. */
typedef struct {
    int64_t rows, length;
    const NormArgs *args;
    void *out, *stats;
    const void *x, *weight, *other; /* the bias, or the gradient */
} NormRows;

/* Rows of attention scores, which become probabilities. slopes, their gradient, becomes that of the scores.
 */
typedef struct {
    int64_t rows, length, row_stride;
    int64_t visible; /* how many keys the first row sees; each later row sees one more */
    double scale;
    void *scores, *slopes;
    const void *mask; /* NULL, or contiguous rows */
    bool mask_selects;
} ScoreRows;

typedef struct {
    /* One row of the image or of the windows, whichever the kind writes. */
    void (*pool)(const Pooling *pooling, int64_t image, int64_t row, const Span *column_spans);
    void (*norm)(const NormRows *rows);
    void (*scores)(const ScoreRows *rows);
    /* Some units of some rows. recurrent has, for each row and gate, `units` products of the state. */
    void (*cells)(const Sequence *sequence, int64_t step, Span rows, Span units, const void *recurrent);
} LayerLoops;

typedef struct {
    const PointwiseLoops *pointwise;
    const FoldLoops *fold;
    const LineLoops *scans, *orders;
    /* Floats only. */
    const LineLoops *float_lines;
    const GemmLoops *gemm;
    const RandomLoops *random;
    UpdateLoop *update;
    const LayerLoops *layers;
} TypedLoops;

typedef struct {
    const ConvertTable *convert; /* [to][from] */
    Move *move;                  /* between blocks of one dtype */
    PhiloxLoop *philox;
    const TypedLoops *typed[DTYPE_COUNT];
} Isa;

extern const Isa *active_isa;

static inline const Isa *isa(void) {
    return active_isa;
}

static inline const TypedLoops *loops_for(ct_dtype compute) {
    return active_isa->typed[compute];
}

typedef enum { FEATURES_BASELINE, FEATURES_AVX, FEATURES_AVX2, FEATURES_AVX512 } Features;
bool cpu_has(Features features);
const char *active_isa_name(void);
const char *active_isa_options(void);
/* The loops that multiply bf16 in pairs, or NULL if widening to f32 is as fast. */
const GemmLoops *pair_loops(void);
