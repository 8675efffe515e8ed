#include "kernels/cpu/cpu.h"

#include <cotan/error.h>

enum { MOST_OPERANDS = 8 };

/* An f32 tensor that is ordered and expanded as t is. NULL with the error set. */
static Tensor *widened(Tensor *t, bool with_values) {
    Layout distinct = distinct_layout(t), dense = distinct;
    layout_pack(&dense);
    Tensor *source = tensor_view("scratch", t, &distinct, 0);
    Tensor *copy = source ? tensor_scratch(&cpu_backend, CT_F32, dense) : NULL;
    if (copy && copy->numel && with_values)
        cpu_copy_tensor(copy, source);
    for (int d = 0; d < t->rank; d++)
        dense.axes[d] = t->axes[d].stride ? dense.axes[d] : t->axes[d];
    Tensor *wide = copy ? tensor_view("scratch", copy, &dense, 0) : NULL;
    tensor_release(source);
    tensor_release(copy);
    return wide;
}

ct_status cpu_widened(const Launch *launch, ct_status (*kernel)(const Launch *launch)) {
    Tensor *given[MOST_OPERANDS], *wide[MOST_OPERANDS] = {0};
    const int count = launch->count + 1, first_written = launch->count - launch->written;
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        given[i] = i < launch->count ? launch->in[i] : launch->out;
        ok = (wide[i] = is_half(given[i]->dtype) ? widened(given[i], i < first_written)
                                                 : tensor_retain(given[i])) != NULL;
    }
    Launch inner = *launch;
    inner.in = wide, inner.out = wide[launch->count];
    ct_status status = ok ? kernel(&inner) : ct_error_code();
    for (int i = 0; i < count; i++) {
        if (ok && status == CT_OK && i >= first_written && wide[i] != given[i])
            cpu_copy_tensor(given[i], wide[i]);
        tensor_release(wide[i]);
    }
    return status;
}
