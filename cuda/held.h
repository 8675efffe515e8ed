/* The views and temporaries of a kernel that is made of others. After a failure, which is kept, these give
 * NULL. */
#pragma once

#include "cuda/gpu.h"

enum { MOST_HELD = 24 };

typedef struct {
    Gpu *gpu;
    bool ok;
    int count;
    Tensor *tensors[MOST_HELD];
} Held;

static inline Tensor *hold(Held *held, Tensor *t) {
    held->ok &= t != NULL;
    return held->tensors[held->count++] = t;
}

static inline Tensor *held_temporary(Held *held, ct_dtype dtype, Layout dense) {
    return held->ok ? hold(held, gpu_temporary(held->gpu, dtype, dense)) : NULL;
}

static inline Tensor *held_view(Held *held, const Tensor *t, Layout layout, int64_t offset) {
    return held->ok ? hold(held, tensor_view(held->gpu->op, t, &layout, offset)) : NULL;
}

static inline Tensor *held_part(Held *held, const Tensor *t, int dim, int64_t first, int64_t count) {
    if (!held->ok)
        return NULL;
    Layout layout = layout_of(t);
    layout.axes[dim].size = count;
    return held_view(held, t, layout, first * layout.axes[dim].stride);
}

enum { TRANSPOSE_A = 1, TRANSPOSE_B = 2 };

/* out = a x b + addend, which may be NULL. */
static inline void held_multiply(Held *held, Tensor *out, Tensor *a, Tensor *b, int transposes,
                                 Tensor *addend) {
    MatmulArgs args = {{(transposes & TRANSPOSE_A) != 0, (transposes & TRANSPOSE_B) != 0}};
    held->ok = held->ok && gpu_matmul(held->gpu, &(Launch){held->gpu->op, out, (Tensor *[]){a, b, addend},
                                                           addend ? 3 : 2, &args});
}

static inline void held_copy(Held *held, Tensor *to, Tensor *from) {
    held->ok = held->ok && gpu_copy_tensor(held->gpu, to, from);
}

/* Lets go of all but the first `kept`, and returns whether all has gone well. */
static inline bool release_held(Held *held, int kept) {
    while (held->count > kept)
        tensor_release(held->tensors[--held->count]);
    return held->ok;
}
