/* Philox 4x32-10, of Salmon, Moraes, Dror and Shaw. */
#pragma once

#include "cuda/kernels/device.cuh"

typedef struct {
    uint64_t halves[2];
} RandomBlock;

INLINE RandomBlock philox(uint64_t seed, uint64_t counter) {
    uint32_t x[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    EACH (round, 10) {
        uint64_t first = (uint64_t)x[0] * 0xD2511F53U, second = (uint64_t)x[2] * 0xCD9E8D57U;
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ key[0], x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ key[1], x[3] = (uint32_t)first;
        key[0] += 0x9E3779B9U, key[1] += 0xBB67AE85U;
    }
    return MAKE(RandomBlock){{(uint64_t)x[1] << 32 | x[0], (uint64_t)x[3] << 32 | x[2]}};
}
