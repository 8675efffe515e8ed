/* How finely a stage is cut. */
#include "autograd/compile/stage.h"
#include "kernels/layers.h"

#include <math.h>

#define LAUNCH_CYCLES 500.0
#define PRODUCTS_PER_CYCLE 16.0 /* in f32 */
#define ELEMENTS_PER_CYCLE 4.0
#define SHARED_ELEMENT_CYCLES 0.5 /* each band reads, and often packs, what they all share */
#define SUMMED_ELEMENT_CYCLES 1.0
#define RUN_CYCLES 128.0    /* for the prefetcher to find the next stretch of a band */
#define CACHED_BYTES 0x1p17 /* of one instruction's band */
#define LEAST_WORK 2e4
#define MOST_BAND_WORK 2e6  /* so that many threads can share a large stage */
#define BEARABLE_SHARE 0.02 /* of the work, for the bands' overhead */
#define JOIN_SHARE 0.15     /* likewise for one instruction, in two bands */
#define SHARED_WORK 3e5     /* of a task, from which its kernels could use several threads */

enum { MOST_SUMMING_TASKS = 64 };

static double multiplications(const Instruction *instruction) {
    Tensor *const *operands = instruction->operands;
    const Tensor *out = instruction->launch.out;
    double count = instruction->kernel == KERNEL_MATMUL;
    if (instruction->kernel == KERNEL_MATMUL) {
        Index indices[MOST_INDICES];
        for (int d = indices_of(instruction, indices) - 1; d >= 0; d--)
            count *= (double)indices[d].size;
    } else if (instruction->kernel == KERNEL_CONVOLUTION) {
        const Convolved makes = ((const ConvolutionArgs *)instruction->launch.args)->makes;
        const Tensor *weight = makes == CONVOLVED_WEIGHT ? out : operands[makes == CONVOLVED_OUTPUT],
                     *output = makes == CONVOLVED_OUTPUT ? out : operands[1];
        count = (double)output->numel * (double)weight->numel / (double)weight->axes[0].size;
    } else if (instruction->kernel == KERNEL_ATTENTION) {
        count = 2 * (double)out->numel * (double)operands[KEYS]->axes[out->rank - 2].size *
                (1 + instruction->launch.written);
    }
    return count * (out && out->dtype == CT_F64 ? 2 : 1);
}

Cost cost_of(const Instruction *instruction, const Index *cut) {
    Cost cost = {multiplications(instruction) / PRODUCTS_PER_CYCLE, LAUNCH_CYCLES};
    for (int i = 0; i < instruction->count; i++) {
        const Tensor *t = instruction->operands[i];
        const double elements = (double)distinct_count(t);
        const int64_t stride = stride_along(instruction, cut, i);
        if (stride) {
            cost.bytes += elements * (double)dtype_size(t->dtype), cost.work += elements / ELEMENTS_PER_CYCLE;
            cost.overhead += RUN_CYCLES * floor(elements / fabs((double)stride * (double)cut->size));
        } else {
            const bool is_sum = instruction->access[i] & WRITES;
            cost.whole_bytes += elements * (double)dtype_size(t->dtype), cost.summed += is_sum * elements;
            cost.overhead += elements * (is_sum ? SUMMED_ELEMENT_CYCLES : SHARED_ELEMENT_CYCLES);
        }
    }
    if (instruction->kernel == KERNEL_GENERATED)
        cost.work += (double)instruction->operands[0]->numel *
                     ((const GeneratedArgs *)instruction->launch.args)->statements / (2 * ELEMENTS_PER_CYCLE);
    cost.is_serial = instruction->kernel == KERNEL_GENERATED &&
                     !((const GeneratedArgs *)instruction->launch.args)->is_divisible;
    return cost;
}

bool is_worth_cutting(Cost cost) {
    /* What every band reads or sums must not outweigh what they divide between them. */
    return 2 * cost.overhead <= JOIN_SHARE * cost.work + LEAST_WORK / 2 &&
           cost.whole_bytes <= fmax(cost.bytes, CACHED_BYTES);
}

Cost joint_cost(Cost a, Cost b) {
    return (Cost){a.work + b.work, a.overhead + b.overhead, fmax(a.bytes, b.bytes), a.summed + b.summed,
                  a.is_serial || b.is_serial};
}

bool choose_bands(Stage *stage, Cost cost) {
    double bands = 2;
    while (2 * bands <= (double)stage->units && 2 * bands * cost.overhead <= BEARABLE_SHARE * cost.work &&
           (cost.bytes / bands > CACHED_BYTES || cost.work / bands > MOST_BAND_WORK))
        bands *= 2;
    stage->tasks = stage->bands = (int64_t)bands;
    while (cost.summed > 0 && stage->tasks > 2 &&
           (stage->tasks > MOST_SUMMING_TASKS ||
            (double)stage->tasks * cost.summed > BEARABLE_SHARE * cost.work))
        stage->tasks /= 2;
    stage->may_take_turns = cost.work / (double)stage->tasks >= SHARED_WORK && !cost.is_serial;
    return cost.work >= LEAST_WORK;
}
