#include "support.h"

typedef struct {
    int backwards, frees;
    enum { NO_FLAW, WRONG_SHAPE, FAILS_FORWARD, FAILS_BACKWARD, SAVES_OTHER } flaw;
} Log;

/* exp(a), a * b, and the sign of a as an integer. */
static ct_status forward(ct_custom_call *call) {
    const Log *log = call->context;
    call->outputs[0] = call->saved[5] = ct_exp(call->inputs[0]);
    call->outputs[1] = ct_mul(call->inputs[0], call->inputs[1]);
    call->outputs[2] = ct_cast(ct_sign(call->inputs[0]), CT_I32);
    call->saved[0] = call->inputs[0],
    call->saved[1] = log->flaw == SAVES_OTHER ? ct_clone(call->inputs[1]) : call->inputs[1];
    return log->flaw == FAILS_FORWARD ? CT_ERR_IO : CT_OK;
}

static ct_status backward(ct_custom_call *call) {
    Log *log = call->context;
    log->backwards++;
    assert_ptr_equal(call->output_grads[2], CT_NONE);
    call->input_grads[0] =
        ct_add(ct_mul(call->output_grads[0], call->saved[5]), ct_mul(call->output_grads[1], call->saved[1]));
    if (call->wanted[1])
        call->input_grads[1] =
            log->flaw == WRONG_SHAPE ? ct_sum(call->saved[0]) : ct_mul(call->output_grads[1], call->saved[0]);
    return log->flaw == FAILS_BACKWARD ? ct_set_error(CT_ERR_INDEX, "my own words") : CT_OK;
}

static void count_free(void *log) {
    ((Log *)log)->frees++;
}

static const ct_custom_op trio = {"trio", 2, 3, forward, backward, count_free, true};

static ct_tensor combined(const ct_tensor *inputs, void *log) {
    ct_tensor outputs[3];
    return ct_apply(&trio, log, inputs, outputs) ? NULL : ct_mul(ct_sin(outputs[0]), outputs[1]);
}

static void several_outputs_share_one_backward(void **state) {
    Log log = {0};
    ct_tensor in[] = {ct_variable(VECTOR(CT_F64, 0, -1)), ct_variable(VECTOR(CT_F64, 3, 4))}, out[3];
    ct_assert_ok(ct_apply(&trio, &log, in, out));
    assert_same(out[2], VECTOR(CT_I32, 0, -1));
    assert_int_equal(log.frees, 0);
    assert_near(gradient_of_sum(ct_add(out[0], out[1]), in[0]), VECTOR(CT_F64, 4, 4 + exp(-1)));
    assert_true(log.backwards == 1 && log.frees == 1);
    assert_refuses(ct_backward(ct_sum(out[0])), CT_ERR_AUTOGRAD, "freed the tape of trio");

    ct_zero_grad(in[0]);
    ct_assert_ok(ct_apply(&trio, &log, in, out));
    assert_near(gradient_of_sum(out[1], in[0]), in[1]);
    ct_gradcheck_options options = ct_gradcheck_defaults();
    options.order = 2;
    ct_assert_ok(ct_gradcheck(combined, &log, in, 2, options, NULL));
}

static void the_context_is_freed_once(void **state) {
    Log log = {0};
    ct_tensor plain = VECTOR(CT_F32, 1), out[3];
    ct_assert_ok(ct_apply(&trio, &log, (ct_tensor[]){plain, ct_float(2)}, out));
    assert_int_equal(log.frees, 1);
    {
        CT_SCOPED;
        ct_assert_ok(ct_apply(&trio, &log, (ct_tensor[]){ct_variable(plain), plain}, out));
    }
    assert_int_equal(log.frees, 2);
    assert_refuses(ct_apply(&trio, &log, (ct_tensor[]){plain, CT_NONE}, out), CT_ERR_ARGUMENT, "trio");
    log.flaw = FAILS_FORWARD;
    assert_refuses(ct_apply(&trio, &log, (ct_tensor[]){plain, plain}, out), CT_ERR_IO,
                   "trio: its forward failed");
    assert_true(log.frees == 4 && !out[0]);
}

static void a_flawed_backward_is_named(void **state) {
    static Log log;
    ct_tensor in[] = {ct_variable(VECTOR(CT_F64, 1, 2)), ct_variable(VECTOR(CT_F64, 3, 4))}, slope, curvature;
    log.flaw = WRONG_SHAPE;
    assert_refuses(ct_backward(ct_sum(combined(in, &log))), CT_ERR_SHAPE,
                   "the backward of trio gave a gradient of [] for input 1, which is [2]");
    log.flaw = FAILS_BACKWARD;
    assert_refuses(ct_backward(ct_sum(combined(in, &log))), CT_ERR_INDEX, "my own words");
    assert_ptr_equal(ct_grad(in[0]), CT_NONE);
    log.flaw = SAVES_OTHER;
    ct_assert_ok(ct_vjp(ct_sum(combined(in, &log)), CT_NONE, in, 1, &slope));
    assert_refuses(ct_vjp(ct_sum(slope), CT_NONE, in, 1, &curvature), CT_ERR_AUTOGRAD,
                   "trio has no second derivative");
    log.flaw = NO_FLAW;
    ct_tensor loss = ct_sum(combined(in, &log));
    ct_assert_ok(ct_assign(in[1], ct_int(0)));
    assert_refuses(ct_backward(loss), CT_ERR_AUTOGRAD, "overwritten");
}

/* The squared norm of each row. */
static ct_status raw_forward(const ct_raw_call *call) {
    const double *x = call->inputs[0];
    for (int64_t i = 0, width = call->input_shapes[0].at[1]; i < call->input_shapes[0].at[0] * width; i++)
        ((double *)call->outputs[0])[i / width] += x[i] * x[i];
    return CT_OK;
}

static ct_status raw_backward(const ct_raw_call *call) {
    const double *x = call->inputs[0], *g = call->output_grads[0];
    for (int64_t i = 0, width = call->input_shapes[0].at[1]; i < call->input_shapes[0].at[0] * width; i++)
        ((double *)call->input_grads[0])[i] = 2 * x[i] * g[i / width];
    return CT_OK;
}

static ct_tensor raw_rows(const ct_tensor *x, void *log) {
    ct_tensor y;
    return ct_apply_raw(&(ct_raw_op){"rows",
                                     1,
                                     1,
                                     CT_F64,
                                     {CT_DIMS(ct_size(*x, 0))},
                                     raw_forward,
                                     raw_backward,
                                     log ? count_free : NULL},
                        log, x, &y)
               ? NULL
               : y;
}

static ct_tensor repeated_rows(const ct_tensor *x, void *context) {
    return raw_rows((ct_tensor[]){ct_expand(*x, CT_DIMS(9, 2))}, NULL);
}

static void raw_buffers_are_converted(void **state) {
    Log log = {0};
    ct_tensor x = ct_variable(arranged(TENSOR(CT_F32, CT_DIMS(2, 2), 1, 2, 3, 4), TRANSPOSED)),
              y = raw_rows(&x, &log);
    assert_same(y, VECTOR(CT_F64, 5, 25));
    assert_same(gradient_of_sum(y, x), TENSOR(CT_F32, CT_DIMS(2, 2), 2, 4, 6, 8));
    assert_int_equal(log.frees, 1);
    /* Columns would be cheaper, but need a second derivative. */
    assert_same(ct_jacobian(repeated_rows, NULL, VECTOR(CT_F64, 1, 2)),
                ct_expand(VECTOR(CT_F64, 2, 4), CT_DIMS(9, 2)));
    assert_refuses(ct_apply_raw(&(ct_raw_op){.free_context = count_free}, &log, &x, &y), CT_ERR_ARGUMENT,
                   "apply_raw");
    assert_int_equal(log.frees, 2);
}

static ct_tensor doubling(ct_tensor gradient, void *context) {
    Log *log = context;
    log->backwards++;
    return log->flaw == WRONG_SHAPE ? ct_unsqueeze(gradient, 0) : ct_mul(gradient, ct_int(2));
}

static ct_tensor watching(ct_tensor gradient, void *seen) {
    *(double *)seen = ct_item(ct_sum(gradient));
    return CT_NONE;
}

static void hooks_see_whole_gradients(void **state) {
    for (int rank = 0; rank < 2; rank++) {
        Log log = {0};
        double seen = 0;
        {
            CT_SCOPED;
            ct_tensor x = ct_variable(ct_full(rank ? CT_DIMS(1) : CT_SCALAR, ct_int(3), CT_F64)),
                      y = ct_square(x);
            ct_assert_ok(ct_add_hook(y, watching, &seen, NULL));
            ct_assert_ok(ct_add_hook(y, doubling, &log, count_free));
            ct_assert_ok(ct_add_hook(x, doubling, &log, count_free));
            ct_assert_ok(ct_retain_grad(y));
            ct_assert_ok(ct_backward(ct_add(ct_square(y), y)));
            assert_true(seen == 19 && ct_item(ct_grad(y)) == 38 && ct_item(ct_grad(x)) == 38 * 6 * 2 &&
                        log.backwards == 2);
            log.flaw = WRONG_SHAPE;
            assert_refuses(ct_backward(ct_neg(x)), CT_ERR_SHAPE, "a hook turned a gradient");
            assert_refuses(ct_add_hook(ct_detach(x), doubling, &log, count_free), CT_ERR_AUTOGRAD,
                           "not tracked");
        }
        assert_int_equal(log.frees, 3);
    }
}

static void debugging_names_the_first_op(void **state) {
    for (int rank = 0; rank < 2; rank++) {
        ct_tensor x = ct_variable(ct_zeros(rank ? CT_DIMS(2) : CT_SCALAR, CT_F32));
        assert_false(ct_set_debug(true));
        assert_fails(ct_exp(ct_sqrt(ct_sub(x, ct_int(1)))), CT_ERR_ARITHMETIC,
                     "the forward pass of sqrt made a NaN");
        assert_fails(ct_log(x), CT_ERR_ARITHMETIC, "the forward pass of log made an infinity");
        assert_refuses(ct_backward(ct_sum(ct_exp(ct_sqrt(ct_sin(x))))), CT_ERR_ARITHMETIC,
                       "the backward pass of sqrt made an infinity");
        ct_tensor masked = ct_stack((ct_tensor[]){x, ct_add(x, ct_float(-INFINITY))}, 2, 0);
        ct_assert_ok(ct_backward(ct_add(ct_sum(ct_square(ct_softmax(masked, 0))), ct_norm(x, 2))));
        assert_true(ct_set_debug(false));
    }
}

TEST_MAIN(TEST(several_outputs_share_one_backward), TEST(the_context_is_freed_once),
          TEST(a_flawed_backward_is_named), TEST(raw_buffers_are_converted), TEST(hooks_see_whole_gradients),
          TEST(debugging_names_the_first_op))
