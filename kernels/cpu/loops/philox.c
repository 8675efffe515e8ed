#include "kernels/cpu/loops/variant.h"

#define R123_USE_MULHILO32_ASM 0
#include <Random123/philox.h>

void PER_ISA(philox)(uint32_t *words, uint64_t seed, uint64_t first_block, int64_t blocks) {
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    for (int64_t i = 0; i < blocks; i++) {
        uint64_t block = first_block + (uint64_t)i;
        philox4x32_ctr_t random =
            philox4x32(((philox4x32_ctr_t){{(uint32_t)block, (uint32_t)(block >> 32)}}), key);
        for (int word = 0; word < 4; word++)
            words[4 * i + word] = random.v[word];
    }
}
