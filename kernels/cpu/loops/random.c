/* Random bits into distributions. */
#include "kernels/cpu/loops/vector_math.h"

#ifdef ELEMENT_F32
typedef uint32_t Word;
enum { MANTISSA_BITS = 24 };
#else
typedef uint64_t Word;
enum { MANTISSA_BITS = 53 };
#endif

/* Using no more bits than the result's dtype has keeps every value exact and below 1. */
static void uniform(void *out, const void *words, int64_t count, int mantissa_bits) {
    Element unit = 1 / (Element)((Word)1 << mantissa_bits);
    for (int64_t i = 0; i < count; i++) {
        Word word;
        memcpy(&word, (const Word *)words + i, sizeof word);
        ((Element *)out)[i] = (Element)(ElementBits)(word >> (8 * (int)sizeof word - mantissa_bits)) * unit;
    }
}

/* Box and Muller's transform, on each pair of neighbours. */
static void normal(void *out, const void *words, int64_t count) {
    Element *values = out, first[RANDOM_CHUNK / 2], second[RANDOM_CHUNK / 2];
    uniform(values, words, count, MANTISSA_BITS);
    for (int64_t i = 0; i < count / 2; i++)
        first[i] = values[2 * i], second[i] = values[2 * i + 1];
    for (int64_t i = 0; i < count / 2; i += LANES) {
        Value radius = sqrt(-2 * log(1 - load(first + i))), angle = K(6.283185307179586) * load(second + i);
        store(first + i, radius * cos(angle));
        store(second + i, radius * sin(angle));
    }
    for (int64_t i = 0; i < count / 2; i++)
        values[2 * i] = first[i], values[2 * i + 1] = second[i];
}

const RandomLoops PER_TYPE(random) = {uniform, normal};
