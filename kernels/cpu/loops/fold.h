/* Folding contiguous elements, for the reductions and for the loops that contain one. */
#pragma once

#include "kernels/cpu/loops/vector.h"

#if defined(ELEMENT_I64)
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#elif defined(ELEMENT_U64)
#define LOWEST 0
#define HIGHEST UINT64_MAX
#else
#define HIGHEST ((Element)__builtin_inf())
#define LOWEST (-HIGHEST)
#endif

enum { FOLD_CHAINS = 4, FOLD_STEP = FOLD_CHAINS * LANES, FOLD_BLOCK = 1024 };

INLINE Element identity_of(Fold fold) {
    return fold == FOLD_SUM ? 0 : fold == FOLD_PROD ? 1 : fold == FOLD_MAX ? LOWEST : HIGHEST;
}

/* A NaN wins a maximum or a minimum. */
INLINE Value combine_vectors(Fold fold, Value a, Value b) {
    switch (fold) {
    case FOLD_SUM: return a + b;
    case FOLD_PROD: return a * b;
    case FOLD_MAX: return blend((b > a) | nan_lanes(b), b, a);
    default: return blend((b < a) | nan_lanes(b), b, a);
    }
}

INLINE Element combine(Fold fold, Element a, Element b) {
    switch (fold) {
    case FOLD_SUM: return a + b;
    case FOLD_PROD: return a * b;
    case FOLD_MAX: return b > a || is_nan(b) ? b : a;
    default: return b < a || is_nan(b) ? b : a;
    }
}

INLINE Element fold_lanes(Fold fold, Value value) {
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2)
        value = combine_vectors(fold, value, swap_lanes(value, half));
    return value[0];
}

INLINE Element fold_block(Fold fold, const Element *in, int64_t count) {
    Element total = identity_of(fold);
    int64_t i = 0;
    if (count >= LANES) {
        Value chains[FOLD_CHAINS] = {constant(total), constant(total), constant(total), constant(total)};
        for (; i + FOLD_STEP <= count; i += FOLD_STEP)
            for (int64_t chain = 0; chain < FOLD_CHAINS; chain++)
                chains[chain] = combine_vectors(fold, chains[chain], load(in + i + chain * LANES));
        Value all = i == 0 ? chains[0]
                           : combine_vectors(fold, combine_vectors(fold, chains[0], chains[1]),
                                             combine_vectors(fold, chains[2], chains[3]));
        for (; i + LANES <= count; i += LANES)
            all = combine_vectors(fold, all, load(in + i));
        if (i < count) {
            Mask fresh = lane_numbers() >= (ElementBits)(LANES - (count - i));
            all = combine_vectors(fold, all, where(fresh, load(in + count - LANES), total));
        }
        return fold_lanes(fold, all);
    }
    for (; i < count; i++)
        total = combine(fold, total, in[i]);
    return total;
}

/* Adds blocks pairwise: level n holds the total of 2^n blocks, and carries as a binary counter does. */
INLINE Element fold_line(Fold fold, const Element *in, int64_t count) {
    if (count <= FOLD_BLOCK)
        return fold_block(fold, in, count);
    Element levels[64], total = identity_of(fold);
    int64_t blocks = 0;
    for (int64_t first = 0; first < count; first += FOLD_BLOCK, blocks++) {
        Element carry = fold_block(fold, in + first, min64(FOLD_BLOCK, count - first));
        int level = 0;
        for (; blocks >> level & 1; level++)
            carry = combine(fold, levels[level], carry);
        levels[level] = carry;
    }
    for (int level = 0; blocks >> level; level++)
        if (blocks >> level & 1)
            total = combine(fold, levels[level], total);
    return total;
}
