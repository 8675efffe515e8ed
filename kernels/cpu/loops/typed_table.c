#include "kernels/cpu/loops/variant.h"

const TypedLoops PER_TYPE(loops) = {
    .pointwise = &PER_TYPE(pointwise),
    .fold = &PER_TYPE(fold),
    .scans = &PER_TYPE(scans),
    .orders = &PER_TYPE(orders),
#if !INTEGER_VALUES
    .float_lines = &PER_TYPE(float_lines),
    .gemm = &PER_TYPE(gemm),
    .random = &PER_TYPE(random),
    .update = PER_TYPE(update),
    .layers = &(const LayerLoops){PER_TYPE(pool), PER_TYPE(norm), PER_TYPE(scores), PER_TYPE(cells)},
#endif
};
