/* The tile kernels on bf16. An element of a or b is two neighbours along the inner dim, which one instruction
 * multiplies and adds. The baseline spells that instruction out, so that all the rest is tested on any CPU.
 */
#include "kernels/cpu/loops/tiles.h"

#include <immintrin.h>

INLINE Value add_product(Value sum, Element a, Value b) {
    ElementBits bits;
    memcpy(&bits, &a, sizeof bits);
    const Mask pair = bits + (Mask){0};
#ifdef __AVX512BF16__
    return _mm512_dpbf16_ps(sum, (__m512bh)pair, (__m512bh)b);
#else
    sum += (Value)(pair & ~0xFFFF) * (Value)((Mask)b & ~0xFFFF);
    return sum + (Value)_mm_slli_epi32((__m128i)pair, 16) * (Value)_mm_slli_epi32((__m128i)b, 16);
#endif
}

INLINE void interleave(uint32_t *restrict to, const uint16_t *first, const uint16_t *second, int64_t count) {
    for (int64_t i = 0; i < PANEL_WIDTH; i++)
        to[i] = i < count ? first[i] | (second ? (uint32_t)second[i] << 16 : 0) : 0;
}

static void pack(void *panels, const void *b, int64_t k, int64_t n, int64_t row_stride) {
    for (int64_t row = 0; row < k; row += 2) {
        const uint16_t *from = (const uint16_t *)b + row * row_stride;
        uint32_t *to = (uint32_t *)panels + row / 2 * PANEL_WIDTH;
        for (int64_t column = 0; column < n; column += PANEL_WIDTH, to += (k + 1) / 2 * PANEL_WIDTH) {
            if (row + 1 < k && column + PANEL_WIDTH <= n)
                interleave(to, from + column, from + row_stride + column, PANEL_WIDTH);
            else
                interleave(to, from + column, row + 1 < k ? from + row_stride + column : NULL, n - column);
        }
    }
}

const GemmLoops PER_ISA(pairs) = {LANES, TILE_ROWS, PANEL_WIDTH, multiply, pack};
