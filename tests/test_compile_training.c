/* A compiled training run follows an eager one, through all that a run does between its steps. */
#include "compiling.h"
#include "cuda/stand_in/controls.h"

typedef struct {
    ct_model *model;
    ct_conv_layer conv;
    ct_norm_layer batch_norm, layer_norm;
    ct_linear_layer first, last;
    ct_optimizer *optimizer;
    ct_compiled *compiled;
    bool autocasts;
} Run;

static ct_tensor loss_of(const ct_tensor *batch, void *context) {
    const Run *run = context;
    if (run->autocasts && ct_set_autocast(CT_BF16))
        return NULL;
    ct_tensor x = ct_relu(ct_norm_forward(run->batch_norm, ct_conv_forward(run->conv, batch[0])));
    x = ct_linear_forward(run->first, ct_flatten(ct_max_pool2d(x, CT_DIMS(2), ct_pool_defaults()), 1, 3));
    x = ct_dropout(ct_gelu(ct_norm_forward(run->layer_norm, x)), 0.1, ct_model_is_training(run->model));
    return ct_cross_entropy(ct_linear_forward(run->last, x), batch[1]);
}

static ct_tensor step(const ct_tensor *batch, void *context) {
    const Run *run = context;
    ct_tensor loss = loss_of(batch, context);
    if (!ct_model_is_training(run->model))
        return loss;
    return ct_backward(loss) || !ct_clip_grad_norm(run->model, 1) || ct_optimizer_step(run->optimizer) ? NULL
                                                                                                       : loss;
}

static void start(Run *run, int64_t width, ct_dtype dtype, bool compiles) {
    ct_seed(3);
    *run = (Run){ct_model_new()};
    ct_conv_layer_options conv = ct_conv_layer_defaults();
    ct_norm_options norm = ct_norm_defaults();
    ct_linear_options linear = ct_linear_defaults();
    conv.dtype = norm.dtype = linear.dtype = dtype, conv.bias = false;
    run->conv = ct_model_add_conv2d(run->model, "conv", 2, 4, CT_DIMS(3), conv);
    run->batch_norm = ct_model_add_batch_norm(run->model, "batch_norm", 4, norm);
    run->first = ct_model_add_linear(run->model, "first", 36, width, linear);
    run->layer_norm = ct_model_add_layer_norm(run->model, "layer_norm", width, norm);
    run->last = ct_model_add_linear(run->model, "last", width, 5, linear);
    run->optimizer = ct_adamw(run->model, ct_adamw_defaults());
    ct_assert_ok(ct_optimizer_set_schedule(run->optimizer, (ct_schedule){3, 20, 0.1}));
    run->compiled = compiles ? ct_compile(step, run, 2) : NULL;
}

static ct_tensor take_step(Run *run, int64_t rows) {
    ct_tensor batch[] = {ct_randn(CT_DIMS(rows, 2, 8, 8), ct_dtype_of(run->last.bias)),
                         ct_randint(CT_DIMS(rows), 0, 5, CT_I64)};
    return ct_detach(run->compiled ? ct_call(run->compiled, batch) : step(batch, run));
}

/* Returns the parameters and the running statistics in one vector. */
static ct_tensor finish(Run *run) {
    ct_tensor parts[16] = {
        run->batch_norm.running_mean, run->batch_norm.running_var,
        ct_cast(ct_unsqueeze(run->batch_norm.num_batches_tracked, 0), ct_dtype_of(run->last.bias))};
    int count = 3;
    for (int i = 0; i < ct_model_count(run->model); i++)
        parts[count++] = ct_flatten(ct_detach(ct_model_parameter(run->model, i)), 0, -1);
    ct_tensor all = ct_cat(parts, count, 0);
    ct_compiled_free(run->compiled), ct_optimizer_free(run->optimizer), ct_model_free(run->model);
    return all;
}

static void between_steps(Run *run, int number) {
    const ct_training parts = {run->model, run->optimizer};
    ct_model_set_training(run->model, number % 5 != 4);
    if (number == 5)
        ct_assert_ok(ct_save_checkpoint(scratch_path("run"), parts));
    if (number == 7 || number == 8)
        ct_assert_ok(ct_optimizer_set_group(run->optimizer, "*", (ct_group){0.002 * number, 0.01}));
    if (number == 11)
        ct_assert_ok(ct_optimizer_set_group(run->optimizer, "*.bias", (ct_group){0.03, 0}));
    if (number == 15 || number == 18)
        ct_assert_ok(ct_model_freeze(run->model, "first.*", number == 15));
    if (number == 21)
        ct_assert_ok(ct_load_checkpoint(scratch_path("run"), parts));
}

static ct_tensor eventful_run(bool compiles) {
    enum { STEPS = 25 };
    Run run;
    start(&run, 16, CT_F64, compiles);
    ct_tensor found[STEPS + 1];
    for (int number = 0; number < STEPS; number++) {
        between_steps(&run, number);
        found[number] = ct_unsqueeze(take_step(&run, number % 4 == 2 ? 3 : 8), 0);
        /* The first step, the short batch and the evaluation; not the new rates. */
        if (compiles && number == 10)
            assert_int_equal(ct_report_compiled(run.compiled).recordings, 3);
    }
    assert_int_equal(ct_optimizer_steps(run.optimizer), 7);
    found[STEPS] = finish(&run);
    return ct_cat(found, STEPS + 1, 0);
}

static void a_compiled_run_follows_an_eager_one(void **state) {
    ct_assert_close(eventful_run(true), eventful_run(false), 1e-9, 1e-10);
}

static ct_tensor large_run(bool compiles, int threads, bool autocasts) {
    Run run;
    const int usual = ct_threads();
    ct_assert_ok(ct_set_threads(threads));
    start(&run, 1000, CT_F32, compiles);
    run.autocasts = autocasts;
    for (int number = 0; number < 4; number++)
        assert_non_null(take_step(&run, 203));
    ct_assert_ok(ct_set_threads(usual));
    return finish(&run);
}

static void bands_give_the_same_bits_on_any_number_of_threads(void **state) {
    need_cpu();
    ct_tensor on_one = large_run(true, 1, false);
    ct_assert_close(on_one, large_run(false, 2, false), 1e-3, 2e-4);
    assert_same(large_run(true, 2, false), on_one);
    assert_same(large_run(true, 7, false), on_one);
    ct_assert_close(large_run(true, 2, true), large_run(false, 2, true), 1e-2, 4e-3);
}

static ct_tensor plain_step(const ct_tensor *x, void *context) {
    const Run *run = context;
    ct_tensor loss =
        ct_mean(ct_square(ct_linear_forward(run->last, ct_tanh(ct_linear_forward(run->first, *x)))));
    return ct_backward(loss) || ct_optimizer_step(run->optimizer) ? NULL : loss;
}

static ct_tensor wide_run(int method, bool compiles) {
    ct_seed(5);
    Run run = {ct_model_new()};
    const ct_linear_options options = {true, CT_F64};
    run.first = ct_model_add_linear(run.model, "first", 301, 200, options);
    run.last = ct_model_add_linear(run.model, "last", 200, 177, options);
    run.optimizer = method == 0 ? ct_adam(run.model, ct_adam_defaults())
                    : method == 1
                        ? ct_sgd(run.model, (ct_sgd_options){0.1, 0.9, 0.5})
                        : ct_rmsprop(run.model, (ct_rmsprop_options){0.001, 0.9, 1e-8, 0.1, 0.5, true});
    ct_compiled *compiled = ct_compile(plain_step, &run, 1);
    for (int number = 0; number < 4; number++) {
        ct_tensor x = ct_randn(CT_DIMS(70, 301), CT_F64);
        assert_non_null(compiles ? ct_call(compiled, &x) : plain_step(&x, &run));
    }
    ct_tensor weight = ct_detach(run.first.weight);
    ct_compiled_free(compiled), ct_optimizer_free(run.optimizer), ct_model_free(run.model);
    return weight;
}

static void updates_that_follow_their_gradient_band_by_band_are_right(void **state) {
    need_cpu();
    for (int method = 0; method < 3; method++)
        ct_assert_close(wide_run(method, true), wide_run(method, false), 1e-9, 1e-11);
}

static ct_tensor misuses(const ct_tensor *inputs, void *context) {
    const Run *run = context;
    return ct_float(run->autocasts ? (double)ct_optimizer_steps(run->optimizer)
                                   : ct_optimizer_learning_rate(run->optimizer));
}

static void c_state_that_a_replay_would_miss_is_refused(void **state) {
    Run run;
    start(&run, 4, CT_F32, false);
    run.compiled = ct_compile(misuses, &run, 0);
    assert_fails(ct_call(run.compiled, NULL), CT_ERR_ARGUMENT,
                 "optimizer_learning_rate: a compiled function");
    run.autocasts = true;
    assert_fails(ct_call(run.compiled, NULL), CT_ERR_ARGUMENT, "optimizer_steps: a compiled function");
    finish(&run);
}

static void a_steady_replay_takes_no_new_memory(void **state) {
    Run run;
    start(&run, 16, CT_F32, true);
    ct_memory before = {0};
    for (int number = 0; number < 8; number++) {
        CT_SCOPED;
        before = number == 4 ? ct_memory_of(test_device()) : before;
        if (number == 7) {
            const ct_memory now = ct_memory_of(test_device());
            assert_int_equal(now.live_bytes + now.cached_bytes, before.live_bytes + before.cached_bytes);
        }
        assert_non_null(take_step(&run, 8));
    }
    const ct_compiled_report report = ct_report_compiled(run.compiled);
    assert_true(report.launches < report.recorded_ops);
    assert_true(test_device() == CT_CPU ? report.graphs == 0 : report.graphs > 0);
    assert_true(!on_stand_in() || on_stand_in()->graph_launches > 0);
    finish(&run);
}

/* The bits of the variant choose among what must and what must not let pooling go before ReLU. */
static ct_status rectify_and_pool(const ct_tensor *in, ct_tensor *out, void *context) {
    const int variant = *(const int *)context;
    ct_pool_options options = ct_pool_defaults();
    options.stride = CT_DIMS(2), options.padding = CT_DIMS(1),
    options.dilation = CT_DIMS(variant & 1 ? 7 : 1);
    ct_tensor x = ct_permute(ct_neg(in[0]), CT_DIMS(0, 3, 1, 2)), rectified = ct_relu(x);
    ct_tensor pooled = ct_max_pool2d(rectified, CT_DIMS(variant & 1 ? 2 : 3), options);
    pooled = ct_max_pool2d(ct_relu(variant & 2 ? ct_sub(pooled, ct_int(1)) : pooled), CT_DIMS(1),
                           ct_pool_defaults());
    out[0] = ct_sum_dims(ct_square(pooled), CT_DIMS(2, 3), false);
    if (variant & 4)
        out[0] = ct_add(out[0], ct_sum(rectified));
    ct_tensor weights = ct_detach(out[0]);
    ct_set_grad_enabled(variant & 16);
    out[1] = out[0];
    if (variant & 8 && ct_vjp(out[0], weights, in, 1, out + 1))
        return ct_error_code();
    if (variant & 8 && variant & 16 && ct_vjp(ct_sum(ct_square(out[1])), CT_NONE, in, 1, out + 1))
        return ct_error_code();
    return CT_OK;
}

static void pooling_before_relu_changes_nothing(void **state) {
    for (int variant = 0; variant < 32; variant += on_stand_in() ? 8 : 1) {
        CT_SCOPED;
        ct_compiled *compiled = ct_compile_block(rectify_and_pool, &variant, 1, 2);
        for (int call = 0; call < 2; call++) {
            ct_tensor x = ct_variable(ct_cast(ct_randint(CT_DIMS(2, 6, 6, 3), -2, 6, CT_I64), CT_F64)),
                      found[2], wanted[2];
            ct_set_grad_enabled(true);
            ct_assert_ok(ct_call_block(compiled, &x, found));
            ct_set_grad_enabled(true);
            ct_assert_ok(rectify_and_pool(&x, wanted, &variant));
            assert_same(found[0], wanted[0]), assert_same(found[1], wanted[1]);
        }
        assert_int_equal(ct_report_compiled(compiled).replays, 1);
        ct_compiled_free(compiled);
    }
}

TEST_MAIN(TEST(pooling_before_relu_changes_nothing), TEST(a_compiled_run_follows_an_eager_one),
          TEST(bands_give_the_same_bits_on_any_number_of_threads),
          TEST(updates_that_follow_their_gradient_band_by_band_are_right),
          TEST(c_state_that_a_replay_would_miss_is_refused), TEST(a_steady_replay_takes_no_new_memory))
