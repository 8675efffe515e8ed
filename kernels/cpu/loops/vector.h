/* One register of the variant's elements. Explicit vectors give the same code under GCC and Clang. */
#pragma once

#include "kernels/cpu/loops/variant.h"

enum { LANES = VECTOR_BYTES / sizeof(Element) };

typedef Element Value __attribute__((vector_size(VECTOR_BYTES)));
typedef ElementBits Mask __attribute__((vector_size(VECTOR_BYTES))); /* all ones where a comparison holds */

/* A scalar in every lane; a Value passes through. Subtracting zero keeps the sign of -0. */
#define constant(x) ((x) - (Value){0})
#define K(fraction) ((Element)(fraction))
#define where(condition, a, b) blend(condition, constant(a), constant(b))

INLINE Value blend(Mask condition, Value a, Value b) {
    return (Value)((condition & (Mask)a) | (~condition & (Mask)b));
}

INLINE Mask nan_lanes(Value x) {
#if INTEGER_VALUES
    return (Mask){0};
#else
    return x != x; /* NOLINT(misc-redundant-expression): only NaN differs from itself */
#endif
}

INLINE bool is_nan(Element x) {
#if INTEGER_VALUES
    return false;
#else
    return __builtin_isnan(x);
#endif
}

INLINE bool any(Mask condition) {
    ElementBits bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= condition[lane];
    return bits != 0;
}

INLINE Value load(const Element *from) {
    Value value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(Element *to, Value value) {
    memcpy(to, &value, sizeof value);
}

/* The first `count` lanes; a load makes the others zero. */
INLINE Value load_some(const Element *from, int count) {
    if (count == LANES)
        return load(from);
    Value value = {0};
    for (int lane = 0; lane < count; lane++)
        value[lane] = from[lane];
    return value;
}

INLINE void store_some(Element *to, Value value, int count) {
    if (count == LANES)
        store(to, value);
    for (int lane = 0; count < LANES && lane < count; lane++)
        to[lane] = value[lane];
}

INLINE Mask lane_numbers(void) {
    static const ElementBits numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Mask lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* Exchanges each lane with the one a constant power of two away. */
INLINE Value swap_lanes(Value value, int distance) {
#ifdef __clang__
    Value swapped;
    for (int lane = 0; lane < LANES; lane++)
        swapped[lane] = value[lane ^ distance];
    return swapped;
#else
    return __builtin_shuffle(value, lane_numbers() ^ distance);
#endif
}
