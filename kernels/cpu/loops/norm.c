/* KERNEL_NORM on a few rows. Each pass covers all of them, so that their sums do not wait for one another. */
#include "kernels/cpu/loops/fold.h"

#include <tgmath.h>

#define EACH_ROW(p) for (int64_t row = 0, at = 0; row < (p)->rows; row++, at += n)
#define EACH_COLUMN for (int64_t i = 0; i < n; i++)

INLINE Element mean_of(const Element *values, int64_t n) {
    return fold_line(FOLD_SUM, values, n) / (Element)n;
}

/* The result holds the terms of the sums until it is written. */
static void normalise(const NormRows *p) {
    const int64_t n = p->length;
    const Element *restrict x = p->x, *restrict weight = p->weight, *restrict bias = p->other;
    Element *restrict out = p->out, (*restrict stats)[2] = p->stats;
    EACH_ROW (p)
        stats[row][0] = p->args->centres ? mean_of(x + at, n) : 0;
    EACH_ROW (p) {
        const Element mean = stats[row][0];
        EACH_COLUMN out[at + i] = (x[at + i] - mean) * (x[at + i] - mean);
    }
    EACH_ROW (p)
        stats[row][1] = 1 / sqrt(mean_of(out + at, n) + (Element)p->args->epsilon);
    EACH_ROW (p) {
        const Element mean = stats[row][0], scale = stats[row][1];
        EACH_COLUMN out[at + i] = (x[at + i] - mean) * scale * weight[i] + bias[i];
    }
}

static void pull_back(const NormRows *p) {
    const int64_t n = p->length;
    const Element *restrict x = p->x, *restrict weight = p->weight, *restrict g = p->other,
                            (*stats)[2] = p->stats;
    Element *restrict out = p->out, offsets[NORM_ROWS_AT_ONCE], slopes[NORM_ROWS_AT_ONCE];
    EACH_ROW (p)
        EACH_COLUMN out[at + i] = g[at + i] * weight[i];
    EACH_ROW (p)
        offsets[row] = p->args->centres ? mean_of(out + at, n) : 0;
    EACH_ROW (p) {
        const Element mean = stats[row][0];
        EACH_COLUMN out[at + i] *= x[at + i] - mean;
    }
    EACH_ROW (p)
        slopes[row] = mean_of(out + at, n) * stats[row][1] * stats[row][1];
    EACH_ROW (p) {
        const Element mean = stats[row][0], scale = stats[row][1], offset = offsets[row], slope = slopes[row];
        EACH_COLUMN out[at + i] = (g[at + i] * weight[i] - offset - (x[at + i] - mean) * slope) * scale;
    }
}

static void scale_columns(const NormRows *p) {
    const int64_t n = p->length;
    const Element *restrict x = p->x, *restrict weight = p->weight, *restrict bias = p->other,
                            *restrict centre = p->stats;
    Element *restrict out = p->out;
    EACH_ROW (p)
        EACH_COLUMN out[at + i] = (x[at + i] - centre[i]) * weight[i] + bias[i];
}

static void pull_back_columns(const NormRows *p) {
    const int64_t n = p->length;
    const Element *restrict x = p->x, *restrict g = p->other, *restrict factors = p->weight;
    Element *restrict out = p->out;
    EACH_ROW (p)
        EACH_COLUMN out[at + i] = g[at + i] * factors[i] + (x[at + i] * factors[n + i] + factors[2 * n + i]);
}

INLINE void add_columns(const NormRows *p, NormKind kind, int64_t first, int lanes) {
    const int64_t n = p->length;
    const Element *x = (const Element *)p->x + first, *g = (const Element *)p->other + first,
                  *stats = p->stats;
    const Value centre = kind == NORM_ROW_SUMS ? constant(0) : load_some(stats + first, lanes);
    Value products = {0}, plain = {0};
    EACH_ROW (p) {
        Value value = load_some(x + at, lanes);
        Value deviation =
            kind == NORM_ROW_SUMS ? (value - stats[2 * row]) * stats[2 * row + 1] : value - centre;
        Value factor = kind == NORM_SQUARES ? deviation : load_some(g + at, lanes);
        products += factor * deviation, plain += factor;
    }
    Element *sums = (Element *)p->out + first;
    store_some(sums, load_some(sums, lanes) + products, lanes);
    store_some(sums + n, load_some(sums + n, lanes) + plain, lanes);
}

INLINE void add_sums(const NormRows *p, NormKind kind) {
    int64_t first = 0;
    for (; first + LANES <= p->length; first += LANES)
        add_columns(p, kind, first, LANES);
    if (first < p->length)
        add_columns(p, kind, first, (int)(p->length - first));
}

void PER_TYPE(norm)(const NormRows *rows) {
    switch (rows->args->kind) {
    case NORM_ROWS: normalise(rows); break;
    case NORM_ROWS_GRAD: pull_back(rows); break;
    case NORM_COLUMNS: scale_columns(rows); break;
    case NORM_COLUMNS_GRAD: pull_back_columns(rows); break;
    case NORM_ROW_SUMS: add_sums(rows, NORM_ROW_SUMS); break;
    case NORM_COLUMN_SUMS: add_sums(rows, NORM_COLUMN_SUMS); break;
    case NORM_SQUARES: add_sums(rows, NORM_SQUARES); break;
    }
}
