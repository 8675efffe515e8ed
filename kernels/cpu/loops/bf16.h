/* Whole vectors of bf16, for AVX2 and AVX-512. */
#pragma once

#include "kernels/cpu/loops/element.h"

#include <immintrin.h>

typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
enum { WORDS = VECTOR_BYTES / 4, SHORTS = VECTOR_BYTES / 2 };

/* bf16_from_f32, with the results in the high halves. */
INLINE Words rounded_to_bf16(Floats values) {
    const Words bits = (Words)values;
    return (bits + 0x7fff + (bits >> 16 & 1)) |
           (Words)(values != values); /* NOLINT(misc-redundant-expression) */
}

INLINE Shorts high_halves(Words first, Words second) {
#if VECTOR_BYTES == 64
    const Words pairs = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (Shorts)_mm512_permutex2var_epi16((__m512i)first, (__m512i)(pairs * 0x40004 + 0x30001),
                                             (__m512i)second);
#else
    return (Shorts)_mm256_permute4x64_epi64(
        _mm256_packus_epi32((__m256i)(first >> 16), (__m256i)(second >> 16)), _MM_SHUFFLE(3, 1, 2, 0));
#endif
}

INLINE Words widened_bf16(const uint16_t *from) {
#if VECTOR_BYTES == 64
    return (Words)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i_u *)from)) << 16;
#else
    return (Words)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)from)) << 16;
#endif
}
