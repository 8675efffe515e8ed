/* f16 and bf16 to and from f32, rounding to nearest even. They have no branches, so loops of them
 * vectorise. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of_f32(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float f32_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float f32_from_bf16(uint16_t half) {
    return f32_of_bits((uint32_t)half << 16);
}

static inline uint16_t bf16_from_f32(float value) {
    uint32_t bits = bits_of_f32(value);
    /* Rounding could carry a NaN's payload away, so it becomes all ones instead. */
    return (uint16_t)((value != value ? UINT32_MAX : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

enum { F16_EXPONENT = 0x7c00, F16_TO_F32_BIAS = (127 - 15) << 23 };

#ifdef __CUDA_ARCH__
static inline float f32_from_f16(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

static inline uint16_t f16_from_f32(float value) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}
#else
static inline float f32_from_f16(uint16_t half) {
    uint32_t magnitude = half & 0x7fffU, exponent = half & F16_EXPONENT;
    uint32_t normal = (magnitude << 13) + (exponent == F16_EXPONENT ? 2 * F16_TO_F32_BIAS : F16_TO_F32_BIAS);
    uint32_t subnormal = bits_of_f32((float)(int32_t)magnitude * 0x1p-24F);
    return f32_of_bits((exponent ? normal : subnormal) | (half & 0x8000U) << 16);
}

static inline uint16_t f16_from_f32(float value) {
    uint32_t sign = bits_of_f32(value) >> 16 & 0x8000, bits = bits_of_f32(value) & 0x7fffffff;
    float magnitude = f32_of_bits(bits);
    uint32_t normal = (bits - F16_TO_F32_BIAS + 0xfff + (bits >> 13 & 1)) >> 13;
    /* Next to 0.5, f32 has the spacing of f16's subnormals, so the addition does the rounding. */
    uint32_t subnormal = bits_of_f32(magnitude + 0.5F) - bits_of_f32(0.5F);
    uint32_t finite = magnitude < 0x1p-14F ? subnormal : normal;
    uint32_t beyond = value != value ? F16_EXPONENT | 0x200 : F16_EXPONENT;
    return (uint16_t)(sign | (magnitude < 0x1p16F ? finite : beyond));
}
#endif
