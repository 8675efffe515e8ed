/* The softmax inside attention. Rows have room for whole vectors. Each pass covers all the rows, so that
 * their sums do not wait for one another. */
#include "kernels/cpu/loops/exponential.h"
#include "kernels/cpu/loops/fold.h"

/* Scales and masks a row, and returns its maximum. */
INLINE Element prepare(const ScoreRows *p, int64_t row, Element *scores, int64_t padded) {
    const int64_t seen = min64(p->length, p->visible + row);
    Value most = constant(LOWEST);
    for (int64_t i = 0; i < padded; i += LANES) {
        Value score = load(scores + i) * (Element)p->scale;
        if (p->mask) {
            Value mask = load((const Element *)p->mask + row * p->length + i);
            score = p->mask_selects ? where(mask != 0, score, LOWEST) : score + mask;
        }
        if (i + LANES > seen)
            score = where(lane_numbers() < (ElementBits)max64(seen - i, 0), score, LOWEST);
        most = where(score > most, score, most);
        store(scores + i, score);
    }
    return fold_lanes(FOLD_MAX, most);
}

INLINE Element dot(const Element *a, const Element *b, int64_t padded) {
    Value sum = {0};
    for (int64_t i = 0; i < padded; i += LANES)
        sum += where(load(a + i) == 0, 0, load(a + i) * load(b + i));
    return fold_lanes(FOLD_SUM, sum);
}

void PER_TYPE(scores)(const ScoreRows *p) {
    const int64_t padded = round_up(p->length, LANES), stride = p->row_stride;
    Element *scores = p->scores, *slopes = p->slopes, totals[SCORE_ROWS_AT_ONCE];
    for (int64_t row = 0; row < p->rows; row++)
        totals[row] = prepare(p, row, scores + row * stride, padded);
    for (int64_t row = 0; row < p->rows; row++) {
        const Element shift = totals[row] == LOWEST ? 0 : totals[row];
        Value sum = {0};
        for (int64_t i = row * stride; i < row * stride + padded; i += LANES) {
            Value power = vector_exp(load(scores + i) - shift);
            /* Subnormal probabilities would slow the products down. */
            power = where(power < K(0x1p-100), 0, power);
            store(scores + i, power);
            sum += power;
        }
        totals[row] = fold_lanes(FOLD_SUM, sum);
    }
    for (int64_t row = 0; row < p->rows; row++) {
        const Element share = totals[row] == 0 ? 0 : 1 / totals[row];
        for (int64_t i = row * stride; i < row * stride + padded; i += LANES)
            store(scores + i, load(scores + i) * share);
    }
    for (int64_t row = 0; slopes && row < p->rows; row++)
        totals[row] = dot(scores + row * stride, slopes + row * stride, padded);
    for (int64_t row = 0; slopes && row < p->rows; row++)
        for (int64_t i = row * stride; i < row * stride + padded; i += LANES)
            store(slopes + i, load(scores + i) * (load(slopes + i) - totals[row]) * (Element)p->scale);
}
