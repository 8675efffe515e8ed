#include "kernels/cpu/loops/fold.h"

INLINE void fold_lines(Fold fold, Element *out, const Element *in, int64_t lines, int64_t length,
                       int64_t stride) {
    for (int64_t line = 0; line < lines; line++)
        out[line] = fold_line(fold, in + line * stride, length);
}

/* Four rows at a time, so that the totals are read and written less often. */
INLINE void fold_rows(Fold fold, Element *restrict totals, const Element *restrict in, int64_t rows,
                      int64_t length, int64_t stride) {
    const int64_t whole = length / LANES * LANES;
    for (int64_t step; rows > 0; rows -= step, in += step * stride) {
        step = rows >= 4 ? 4 : 1;
        for (int64_t i = 0; i < whole; i += LANES) {
            Value terms = load(in + i);
            if (step == 4)
                terms = combine_vectors(
                    fold, combine_vectors(fold, terms, load(in + stride + i)),
                    combine_vectors(fold, load(in + 2 * stride + i), load(in + 3 * stride + i)));
            store(totals + i, combine_vectors(fold, load(totals + i), terms));
        }
        for (int64_t row = 0; row < step; row++)
            for (int64_t i = whole; i < length; i++)
                totals[i] = combine(fold, totals[i], in[row * stride + i]);
    }
}

INLINE void fill_identity(Fold fold, Element *out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = identity_of(fold);
}

#define SPECIALISE(fold)                                                                                 \
    static void fold##_lines(void *out, const void *in, int64_t lines, int64_t length, int64_t stride) { \
        fold_lines(fold, out, in, lines, length, stride);                                                \
    }                                                                                                    \
    static void fold##_rows(void *out, const void *in, int64_t rows, int64_t length, int64_t stride) {   \
        fold_rows(fold, out, in, rows, length, stride);                                                  \
    }                                                                                                    \
    static void fold##_identity(void *out, int64_t count) {                                              \
        fill_identity(fold, out, count);                                                                 \
    }
SPECIALISE(FOLD_SUM)
SPECIALISE(FOLD_PROD)
SPECIALISE(FOLD_MAX)
SPECIALISE(FOLD_MIN)

static void divide(void *values, int64_t count, int64_t divisor) {
    for (int64_t i = 0; i < count; i++)
        ((Element *)values)[i] /= (Element)divisor;
}

#define LOOPS(fold) [fold] = {fold##_lines, fold##_rows, fold##_identity}
const FoldLoops PER_TYPE(fold) = {{LOOPS(FOLD_SUM), LOOPS(FOLD_PROD), LOOPS(FOLD_MAX), LOOPS(FOLD_MIN)},
                                  divide};
