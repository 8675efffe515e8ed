#include "network.h"

#include <fcntl.h>
#include <unistd.h>

/* Gives w exactly this gradient. */
static void set_gradient(ct_tensor w, ct_tensor gradient) {
    ct_assert_ok(ct_backward(ct_sum(ct_mul(w, gradient))));
}

static void parameters_have_names_and_pytorchs_shapes(void **state) {
    ct_model *model = ct_model_new();
    ct_linear_layer layer = ct_model_add_linear(model, "fc", 400, 30, ct_linear_defaults());
    assert_ptr_equal(ct_model_add_linear(model, "head", 30, 1, (ct_linear_options){false, CT_F64}).bias,
                     CT_NONE);
    assert_int_equal(ct_model_count(model), 3);
    assert_string_equal(ct_model_name(model, 1), "fc.bias");
    assert_ptr_equal(ct_model_find(model, "fc.weight"), layer.weight);
    assert_shape(layer.weight, CT_DIMS(30, 400));
    ct_assert_close(ct_max(ct_abs(layer.weight)), ct_float(0.05), 1e-2, 0);
    assert_fails(ct_model_add_linear(model, "fc", 1, 1, ct_linear_defaults()).weight, CT_ERR_ARGUMENT,
                 "already has a parameter called \"fc.weight\"");
    assert_fails(ct_model_find(model, "fc2.weight"), CT_ERR_ARGUMENT, "fc2.weight");
    assert_fails(ct_model_parameter(model, 3), CT_ERR_INDEX, "3 parameters");
    assert_fails(ct_adamw(NULL, ct_adamw_defaults()), CT_ERR_ARGUMENT, "the model is NULL");
    assert_fails(ct_adamw(model, (ct_adamw_options){.beta1 = 1}), CT_ERR_ARGUMENT, "beta1");
    ct_model_free(model);
}

static void adamw_follows_its_definition(void **state) {
    const ct_adamw_options o = {
        .learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.9, .epsilon = 1e-3, .weight_decay = 0.2};
    for (int set = 0; use_instruction_set(&set); set++) {
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
            ct_model *model = ct_model_new();
            ct_tensor w = ct_model_add(model, "w", arranged(ct_randn(CT_DIMS(211, 167), dtype), TRANSPOSED));
            ct_tensor idle = ct_model_add(model, "idle", ct_float(5));
            ct_optimizer *optimizer = ct_adamw(model, o);
            ct_tensor expected = ct_cast(ct_clone(ct_detach(w)), CT_F64), m = ct_float(0), v = ct_float(0);
            for (int step = 1; step <= 4; step++) {
                ct_tensor g = ct_cast(ct_randn(ct_shape(w), dtype), CT_F64);
                set_gradient(w, g);
                ct_assert_ok(ct_optimizer_step(optimizer));
                m = ct_add(ct_mul(m, ct_float(o.beta1)), ct_mul(g, ct_float(1 - o.beta1)));
                v = ct_add(ct_mul(v, ct_float(o.beta2)), ct_mul(ct_square(g), ct_float(1 - o.beta2)));
                ct_tensor spread =
                    ct_add(ct_sqrt(ct_div(v, ct_float(1 - pow(o.beta2, step)))), ct_float(o.epsilon));
                ct_tensor move = ct_add(ct_div(ct_div(m, ct_float(1 - pow(o.beta1, step))), spread),
                                        ct_mul(expected, ct_float(o.weight_decay)));
                expected = ct_sub(expected, ct_mul(move, ct_float(o.learning_rate)));
            }
            ct_assert_close(w, expected, 0, dtype == CT_F32 ? 2e-6 : 1e-14);
            assert_true(ct_grad(w) == CT_NONE && ct_item(idle) == 5);
            ct_optimizer_free(optimizer);
            ct_model_free(model);
        }
    }
}

static double after_one_step(ct_dtype dtype, double gradient) {
    ct_model *model = ct_model_new();
    ct_tensor w = ct_model_add(model, "w", VECTOR(dtype, 1));
    ct_adamw_options options = ct_adamw_defaults();
    options.learning_rate = 0.1, options.weight_decay = 0;
    ct_optimizer *optimizer = ct_adamw(model, options);
    set_gradient(w, ct_float(gradient));
    ct_assert_ok(ct_optimizer_step(optimizer));
    double result = ct_item(w);
    ct_optimizer_free(optimizer);
    ct_model_free(model);
    return result;
}

static void epsilon_counts_in_full_precision(void **state) {
    assert_true(fabs(after_one_step(CT_F32, 1e-8) - 0.95) < 1e-6);
    assert_true(after_one_step(CT_F16, 0) == 1);
    assert_true(fabs(after_one_step(CT_BF16, 1) - 0.9) < 0x1p-8);
}

static ct_adamw_slot slot_of_ones(void) {
    ct_tensor ones = ct_ones(CT_DIMS(3), CT_F32);
    return (ct_adamw_slot){ones, ct_clone(ones), ct_zeros_like(ones), ct_zeros_like(ones),
                           ct_zeros(CT_SCALAR, CT_F64)};
}

static void a_failed_update_changes_nothing(void **state) {
    ct_adamw_slot slots[] = {slot_of_ones(), slot_of_ones()};
    slots[1].gradient = ct_ones(CT_DIMS(4), CT_F32);
    assert_refuses(ct_adamw_update(slots, 2, ct_adamw_defaults()), CT_ERR_SHAPE,
                   "parameter 1 is [3], but its gradient is [4]");
    assert_same(slots[0].parameter, slots[0].gradient);
    assert_true(ct_item(slots[0].steps) == 0 && ct_item(ct_max(slots[0].first_moment)) == 0);
}

static void idle_moments_reach_zero_without_subnormals(void **state) {
    ct_adamw_slot slot = slot_of_ones();
    for (int step = 0; step < 1000; step++) {
        CT_SCOPED;
        ct_assert_ok(ct_adamw_update(&slot, 1, ct_adamw_defaults()));
        ct_assert_ok(ct_assign(slot.gradient, ct_int(0)));
        assert_int_not_equal(fpclassify((float)ct_item(ct_max(slot.first_moment))), FP_SUBNORMAL);
    }
    assert_true(ct_item(ct_max(slot.first_moment)) == 0);
}

static void the_schedule_warms_up_and_decays(void **state) {
    Network net = network_new(4, 10, 4);
    ct_assert_ok(ct_optimizer_set_schedule(
        net.optimizer, (ct_schedule){.warmup_steps = 2, .decay_steps = 2, .final_factor = 0.1}));
    const double factors[] = {0.5, 1, 1, 0.55, 0.1, 0.1};
    for (int step = 0; step < LENGTH(factors); step++) {
        assert_true(fabs(ct_optimizer_learning_rate(net.optimizer) - 1e-3 * factors[step]) < 1e-15);
        assert_non_null(network_step(&net));
    }
    assert_refuses(ct_optimizer_set_schedule(net.optimizer, (ct_schedule){.warmup_steps = -1}),
                   CT_ERR_ARGUMENT, "at least 0");
    network_free(&net);
}

static ct_tensor one_epoch(ct_batches *batches) {
    ct_tensor seen[4], batch[2];
    int count = (int)ct_batches_per_epoch(batches);
    for (int i = 0; i < count; i++) {
        ct_assert_ok(ct_batches_next(batches, batch));
        assert_same(ct_neg(batch[0]), ct_select(batch[1], 1, 0));
        seen[i] = batch[0];
    }
    return ct_cat(seen, count, 0);
}

static void batches_cover_each_epoch(void **state) {
    ct_tensor rows = ct_arange(0, 100, 1, CT_I64), tensors[] = {rows, ct_unsqueeze(ct_neg(rows), 1)};
    ct_batches *batches = ct_batches_new(tensors, 2, ct_batch_defaults());
    ct_tensor first = one_epoch(batches), second = one_epoch(batches);
    assert_same(ct_sort(first, 0, false), rows);
    assert_same(ct_sort(second, 0, false), rows);
    assert_false(ct_equal(first, rows) || ct_equal(first, second));
    ct_batches_free(batches);

    batches = ct_batches_new(tensors, 2, (ct_batch_options){.size = 32, .drop_last = true});
    assert_same(one_epoch(batches), ct_narrow(rows, 0, 0, 96));
    ct_batches_free(batches);
    assert_fails(ct_batches_new((ct_tensor[]){rows, I64S(1)}, 2, ct_batch_defaults()), CT_ERR_SHAPE,
                 "100 rows, but tensor 1 has 1");
}

static void a_network_learns(void **state) {
    Network net = network_new(64, 20, 64);
    double first = ct_item(network_step(&net)), last = first;
    for (int step = 0; step < 300; step++)
        last = ct_item(network_step(&net));
    assert_true(first > 2 && last < 0.1);
    network_free(&net);
}

static size_t peak_bytes_of_training(ct_device device) {
    CT_SCOPED;
    ct_assert_ok(ct_set_device(device));
    size_t before = ct_memory_of(device).live_bytes;
    Network net = network_new(100, 300, 200);
    ct_reset_peak_memory(device);
    assert_int_equal(ct_device_of(network_step(&net)), device);
    size_t peak = ct_memory_of(device).peak_bytes - before;
    network_free(&net);
    return peak;
}

static void a_dry_run_predicts_the_peak_memory(void **state) {
    size_t real = peak_bytes_of_training(CT_CPU);
    assert_true(real > 4 * sizeof(float[300][200]));
    ct_reset_peak_memory(CT_CPU);
    assert_int_equal(peak_bytes_of_training(CT_META), real);
    assert_int_equal(ct_memory_of(CT_CPU).peak_bytes, ct_memory_of(CT_CPU).live_bytes);
}

static void the_progress_bar_needs_a_terminal(void **state) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    FILE *streams[] = {fdopen(open(ptsname(master), O_WRONLY | O_NOCTTY), "w"), tmpfile()};
    for (int i = 0; i < LENGTH(streams); i++) {
        ct_progress progress = ct_progress_start(streams[i], "epoch", 10);
        ct_progress_update(&progress, 5, 0.25);
        ct_progress_finish(&progress);
    }
    char text[256] = {0};
    assert_true(read(master, text, sizeof text - 1) > 0);
    assert_non_null(strstr(text, "epoch [##########..........] 5/10  loss 0.2500"));
    assert_int_equal(ftell(streams[1]), 0);
    fclose(streams[0]), fclose(streams[1]), close(master);
}

TEST_MAIN(TEST(parameters_have_names_and_pytorchs_shapes), TEST(adamw_follows_its_definition),
          TEST(epsilon_counts_in_full_precision), TEST(a_failed_update_changes_nothing),
          TEST(idle_moments_reach_zero_without_subnormals), TEST(the_schedule_warms_up_and_decays),
          TEST(batches_cover_each_epoch), TEST(a_network_learns), TEST(a_dry_run_predicts_the_peak_memory),
          TEST(the_progress_bar_needs_a_terminal))
