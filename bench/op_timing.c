/* Times rows of the op table for ops.py, which supplies the inputs that PyTorch gets too. */
#include "tests/ops/table.h"
#include "timing.h"

typedef struct {
    const OpRow *row;
    const ct_tensor *inputs;
    int dim;
    ct_tensor cotangent; /* CT_NONE for the forward pass alone */
} Call;

static void step(void *context) {
    const Call *call = context;
    CT_SCOPED;
    ct_tensor result = call->row->call(call->inputs, call->dim), tracked[MOST_INPUTS], grads[MOST_INPUTS];
    if (call->cotangent == CT_NONE)
        return;
    int count = 0;
    for (int i = 0; call->row->inputs[i]; i++)
        if (ct_is_tracked(call->inputs[i]))
            tracked[count++] = call->inputs[i];
    ct_set_grad_enabled(false);
    if (ct_vjp(result, call->cotangent, tracked, count, grads))
        return;
}

double time_row(const OpRow *row, const ct_tensor *inputs, int dim, ct_tensor cotangent, double seconds);
double time_row(const OpRow *row, const ct_tensor *inputs, int dim, ct_tensor cotangent, double seconds) {
    return median_microseconds(step, &(Call){row, inputs, dim, cotangent}, seconds);
}
