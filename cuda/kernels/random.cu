/* KERNEL_RANDOM, for the Draw that KIND names. A thread turns one Philox block into WIDTH values. */
#include "cuda/kernels/packet.cuh"
#include "cuda/kernels/philox.cuh"

/* In [0, 1), with no more bits than the dtype has. */
INLINE Value uniform(RandomBlock block, int i, ct_dtype dtype) {
    const int bits = dtype == CT_BF16 ? 8 : dtype == CT_F16 ? 11 : dtype == CT_F32 ? 24 : 53;
    if (dtype == CT_F64)
        return (Value)(block.halves[i % 2] >> (64 - bits)) / (Value)(1ULL << bits);
    return (Value)((uint32_t)(block.halves[i / 2] >> i % 2 * 32) >> (32 - bits) % 32) / (Value)(1ULL << bits);
}

INLINE Value drawn(const RandomArgs *args, RandomBlock block, int i, int64_t position) {
#if INTEGER_VALUES
    if (KIND == DRAW_PERMUTATION)
        return (Value)__umul64hi(block.halves[i % 2], (uint64_t)position + 1);
    uint64_t low = block.halves[0] * args->range,
             carry = low + __umul64hi(block.halves[1], args->range) < low;
    return (Value)(args->low + __umul64hi(block.halves[0], args->range) + carry);
#else
    if (KIND == DRAW_UNIFORM)
        return uniform(block, i, dtype_of(0));
    Value radius = sqrt(-2 * log(1 - uniform(block, i & ~1, COMPUTE)));
    Value angle = (Value)6.283185307179586 * uniform(block, i | 1, COMPUTE);
    return radius * (i % 2 ? sin(angle) : cos(angle));
#endif
}

/* The last step before `limit` that drew this place, or -1. */
INLINE int64_t last_to_draw(const RandomParameters *p, int64_t place, int64_t limit) {
    int64_t low = 0, high = p->count;
    while (low < high) {
        int64_t middle = (low + high) / 2, step = p->order[middle];
        if (p->places[step] < place || (p->places[step] == place && step < limit))
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && p->places[p->order[low - 1]] == place ? p->order[low - 1] : -1;
}

/* Step i of the CPU's shuffle moves what is at places[i] to i, and puts i there. So a place ends with the
 * last step that drew it or, if none did, with what its own step found at the place that it drew. */
INLINE int64_t shuffled(const RandomParameters *p, int64_t place) {
    int64_t limit = p->count, step;
    while ((step = last_to_draw(p, place, limit)) < 0)
        limit = place, place = p->places[place];
    return step;
}

KERNEL(RandomParameters) {
    int64_t first = thread_number() * WIDTH;
    if (first >= p->count)
        return;
    RandomBlock block = philox(p->args.seed, p->args.counter + (uint64_t)thread_number());
    Packet out;
    EACH (i, WIDTH)
        set(&out, 0, i, KIND == SHUFFLE ? (Value)shuffled(p, first) : drawn(&p->args, block, i, first + i));
    store_run(p->out, 0, first, 1, (int)smaller(WIDTH, p->count - first), &out);
}
