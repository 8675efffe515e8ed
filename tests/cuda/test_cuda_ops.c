/* Runs each row of the op table on the test device: its values against the reference, and its first two
 * derivatives against the CPU's. */
#include "../ops/trial.h"

enum { ORDERS = 2 };

typedef struct {
    ct_tensor of[ORDERS][MOST_INPUTS];
} Derivatives;

/* Weights that differ from element to element, and are the same on each device. */
static ct_tensor weighted_sum(ct_tensor t) {
    ct_device device = ct_current_device();
    ct_assert_ok(ct_set_device(CT_CPU));
    ct_tensor weights = ct_uniform(ct_shape(t), 0.5, 1.5, ct_dtype_of(t));
    ct_assert_ok(ct_set_device(device));
    return ct_sum(ct_mul(t, ct_to(weights, device)));
}

/* The first order comes from the fused backward kernels, and the second from the rules written in ops. */
static Derivatives differentiate(const Trial *trial, ct_device device, int orders) {
    ct_assert_ok(ct_set_device(device));
    ct_seed(5);
    ct_tensor inputs[MOST_INPUTS];
    draw_inputs(trial, inputs);
    for (int i = 0; i < arity(trial); i++)
        inputs[i] = ct_dtype_is_float(ct_dtype_of(inputs[i])) ? ct_variable(inputs[i]) : inputs[i];
    Derivatives found = {0};
    for (int order = 0; order < orders; order++) {
        ct_tensor result = run_trial(inputs, (void *)trial);
        if (!result || !ct_is_tracked(result))
            break;
        ct_tensor loss = weighted_sum(result), slopes = ct_int(0);
        for (int i = 0; order > 0 && i < arity(trial); i++) {
            ct_tensor slope;
            if (ct_is_variable(inputs[i]) && ct_vjp(loss, CT_NONE, &inputs[i], 1, &slope) == CT_OK)
                slopes = ct_add(slopes, weighted_sum(slope));
        }
        if (ct_backward(order > 0 ? slopes : loss))
            fail_trial(trial, ct_error());
        for (int i = 0; i < arity(trial); i++) {
            if (ct_is_variable(inputs[i]) && ct_grad(inputs[i]) != CT_NONE) {
                assert_int_equal(ct_device_of(ct_grad(inputs[i])), device);
                found.of[order][i] = ct_to(ct_grad(inputs[i]), CT_CPU);
                ct_zero_grad(inputs[i]);
            }
        }
    }
    ct_error_clear();
    return found;
}

static void check_derivatives(const Trial *trial, int orders) {
    CT_SCOPED;
    Derivatives expected = differentiate(trial, CT_CPU, orders),
                actual = differentiate(trial, test_device(), orders);
    double error = trial->dtype == CT_F64   ? 1e-11
                   : trial->dtype == CT_F32 ? 2e-5
                   : trial->dtype == CT_F16 ? 2e-3
                                            : 2e-2;
    for (int i = 0; i < ORDERS * MOST_INPUTS; i++) {
        ct_tensor wanted = expected.of[i / MOST_INPUTS][i % MOST_INPUTS],
                  got = actual.of[i / MOST_INPUTS][i % MOST_INPUTS];
        ct_mismatch worst;
        if (!wanted != !got)
            fail_trial(trial, "only one device gives a gradient");
        if (wanted && !ct_allclose(got, wanted, (ct_tolerance){error, error, true}, &worst))
            fail_trial(trial, worst.text);
    }
}

static void test_row(void **state) {
    const OpRow *row = *state;
    for (ct_dtype dtype = CT_BOOL; dtype <= CT_F64; dtype++) {
        for (int i = 0; row_takes(row, dtype) && i < SMALL_CASES; i++) {
            Trial trial = {row, &small_cases[i], dtype};
            check_values(&trial);
            if (dtype == CT_F64 || (ct_dtype_is_float(dtype) && i < 2))
                check_derivatives(&trial, dtype == CT_F64 ? ORDERS : 1);
        }
    }
    check_large_values(row);
    if (row_takes(row, CT_F64))
        check_derivatives(&(Trial){row, &large_cases[2], CT_F64}, 1);
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, NULL, test_row);
}
