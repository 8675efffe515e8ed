#include "support.h"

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

static const char *summary(const ct_model *model) {
    static char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");
    ct_assert_ok(ct_model_print(out, model));
    fclose(out);
    return text;
}

static void layers_start_as_pytorchs_do(void **state) {
    ct_model *model = ct_model_new();
    ct_conv_layer_options grouped = ct_conv_layer_defaults();
    grouped.conv.groups = 2;
    ct_conv_layer conv = ct_model_add_conv2d(model, "conv", 10, 60, CT_DIMS(4, 5), grouped);
    assert_shape(conv.weight, CT_DIMS(60, 5, 4, 5));
    ct_assert_close(ct_max(ct_abs(conv.weight)), ct_float(0.1), 1e-2, 0);
    assert_shape(ct_conv_forward(conv, ct_ones(CT_DIMS(1, 10, 4, 6), CT_F32)), CT_DIMS(1, 60, 1, 2));
    conv = ct_model_add_conv_transpose2d(model, "up", 60, 8, CT_DIMS(5), grouped);
    assert_shape(conv.weight, CT_DIMS(60, 4, 5, 5));
    ct_assert_close(ct_max(ct_abs(conv.weight)), ct_float(0.1), 1e-2, 0);
    assert_shape(ct_conv_forward(conv, ct_ones(CT_DIMS(1, 60, 1, 2), CT_F32)), CT_DIMS(1, 8, 5, 6));
    conv = ct_model_add_conv1d(model, "line", 2, 4, 3, grouped);
    assert_shape(ct_conv_forward(conv, ct_ones(CT_DIMS(2, 9), CT_F32)), CT_DIMS(4, 7));
    assert_fails(ct_model_add_conv1d(model, "odd", 3, 4, 3, grouped).weight, CT_ERR_SHAPE, "groups");

    ct_embedding_layer table =
        ct_model_add_embedding(model, "table", 100, 50, (ct_embedding_options){3, CT_F32});
    ct_assert_close(ct_mean(ct_square(table.weight)), ct_float(1), 0.1, 0);
    assert_fails(ct_model_add_embedding(model, "other", 9, 5, (ct_embedding_options){-2, CT_F32}).weight,
                 CT_ERR_INDEX, "padding index");
    assert_same(ct_embedding_forward(table, I64S(3)), ct_zeros(CT_DIMS(1, 50), CT_F32));
    assert_ptr_equal(ct_model_add_rms_norm(model, "rms", 4, ct_norm_defaults()).bias, CT_NONE);
    ct_norm_layer norm = ct_model_add_layer_norm(model, "", 2, ct_norm_defaults());
    assert_ptr_equal(ct_model_find(model, "weight"), norm.weight);
    assert_near(ct_norm_forward(norm, VECTOR(CT_F32, 10, 30)), VECTOR(CT_F32, -1, 1));
    assert_fails(ct_norm_forward(norm, VECTOR(CT_F32, 1, 2, 3)), CT_ERR_SHAPE, "norm");
    ct_model_free(model);
}

static void a_batch_norm_follows_the_mode(void **state) {
    ct_model *model = ct_model_new();
    ct_norm_layer norm = ct_model_add_batch_norm(model, "bn", 1, ct_norm_defaults());
    ct_tensor x = TENSOR(CT_F32, CT_DIMS(2, 1), 10, 30);
    assert_near(ct_norm_forward(norm, x), TENSOR(CT_F32, CT_DIMS(2, 1), -1, 1));
    ct_model_set_training(model, false);
    assert_near(ct_norm_forward(norm, x), ct_div(ct_sub(x, ct_float(2)), ct_float(sqrt(20.9))));
    assert_true(ct_item(ct_model_find(model, "bn.num_batches_tracked")) == 1);
    assert_int_equal(ct_model_count(model), 2);
    ct_model_free(model);
}

static void stacked_cells_are_their_layers_in_turn(void **state) {
    ct_model *model = ct_model_new();
    ct_rnn_options options = ct_rnn_defaults();
    options.layers = 2, options.bidirectional = options.batch_first = true, options.dropout = 0.5;
    const ct_rnn_layer rnn = ct_model_add_lstm(model, "rnn", 3, 4, options);
    assert_shape(ct_model_find(model, "rnn.weight_ih_l1_reverse"), CT_DIMS(16, 8));
    ct_tensor x = ct_randn(CT_DIMS(2, 5, 3), CT_F32), expected = ct_transpose(x, 0, 1),
              dropped = ct_rnn_forward(&rnn, x, NULL);
    for (int i = 0; i < 4; i += 2) {
        ct_tensor back =
            ct_flip(ct_lstm(ct_flip(expected, CT_DIMS(0)), rnn.weights[i + 1], NULL), CT_DIMS(0));
        expected = ct_cat((ct_tensor[]){ct_lstm(expected, rnn.weights[i], NULL), back}, 2, -1);
    }
    ct_model_set_training(model, false);
    ct_rnn_state last = {CT_NONE, CT_NONE};
    assert_near(ct_rnn_forward(&rnn, x, &last), ct_transpose(expected, 0, 1));
    assert_near(ct_select(last.hidden, 0, 3), ct_narrow(ct_select(expected, 0, 0), 1, 4, 4));
    assert_shape(last.cell, CT_DIMS(4, 2, 4));
    assert_false(ct_equal(dropped, ct_rnn_forward(&rnn, x, NULL)));
    const ct_rnn_layer gru = ct_model_add_gru(model, "gru", 3, 4, ct_rnn_defaults());
    assert_fails(ct_rnn_forward(&gru, x, &last), CT_ERR_SHAPE, "state");
    ct_model_free(model);
}

static void frozen_parameters_stay(void **state) {
    ct_model *model = ct_model_new();
    ct_linear_layer layer = ct_model_add_linear(model, "fc", 2, 1, ct_linear_defaults());
    ct_optimizer *optimizer = ct_adamw(model, ct_adamw_defaults());
    for (int frozen = 1; frozen >= 0; frozen--) {
        ct_assert_ok(ct_model_freeze(model, "*.weight", frozen));
        assert_int_equal(strstr(summary(model), "3 parameters, of which 2 are frozen") != NULL, frozen);
        ct_tensor weight = ct_clone(ct_detach(layer.weight)), bias = ct_clone(ct_detach(layer.bias));
        ct_assert_ok(ct_backward(ct_sum(ct_linear_forward(layer, VECTOR(CT_F32, 1, 2)))));
        ct_assert_ok(ct_optimizer_step(optimizer));
        assert_int_equal(ct_equal(layer.weight, weight), frozen);
        assert_false(ct_equal(layer.bias, bias));
    }
    assert_refuses(ct_model_freeze(model, "fc2.*", true), CT_ERR_ARGUMENT, "fc2.*");
    ct_optimizer_free(optimizer);
    ct_model_free(model);
}

static void tied_parameters_are_one(void **state) {
    ct_model *model = ct_model_new();
    ct_tensor table = ct_model_add(model, "table", VECTOR(CT_F32, 1, 2)),
              head = ct_model_add(model, "head", VECTOR(CT_F32, 7, 7));
    ct_model_add_buffer(model, "count", I64S(5));
    assert_refuses(ct_model_tie(model, "head", "count"), CT_ERR_SHAPE, "count");
    ct_assert_ok(ct_model_tie(model, "head", "table"));
    assert_int_equal(ct_model_count(model), 1);
    assert_same(gradient_of_sum(ct_mul(table, head), table), VECTOR(CT_F32, 2, 4));
    assert_string_equal(summary(model), "table  f32   [2]           2\n"
                                        "head   f32   [2]           2  tied to table\n"
                                        "count  i64   [1]           1  buffer\n"
                                        "2 parameters, of which 0 are frozen; 16 bytes\n");

    ct_archive *saved = ct_archive_new();
    ct_assert_ok(ct_archive_add(saved, "head", VECTOR(CT_F16, 3, 4)));
    ct_assert_ok(ct_model_load_state(model, saved, "count"));
    assert_same(table, VECTOR(CT_F32, 3, 4));
    ct_assert_ok(ct_archive_add(saved, "table", VECTOR(CT_F16, 3, 5)));
    assert_refuses(ct_model_load_state(model, saved, "count"), CT_ERR_SHAPE,
                   "table and head, which are tied");
    ct_archive_free(saved);
    ct_model_free(model);
}

static void a_load_that_does_not_fit_names_all_and_changes_nothing(void **state) {
    ct_model *saved = ct_model_new(), *model = ct_model_new();
    ct_model_add(saved, "fits", ct_float(1)), ct_model_add(saved, "wide", VECTOR(CT_F32, 1, 2)),
        ct_model_add(saved, "extra", ct_float(1));
    ct_tensor fits = ct_model_add(model, "fits", ct_float(9));
    ct_model_add(model, "wide", VECTOR(CT_F32, 1)), ct_model_add(model, "lost", ct_float(1)),
        ct_model_add_buffer(model, "lost too", ct_int(1));
    const char *path = scratch_path("model.safetensors");
    ct_assert_ok(ct_model_save(saved, path));
    assert_refuses(ct_model_load(model, path, NULL), CT_ERR_SHAPE,
                   "Missing: lost, lost too. Extra: extra. Misshapen: wide is f32 [2], not f32 [1]");
    assert_true(ct_item(fits) == 9);
    ct_assert_ok(ct_model_load(model, path, "lost*|extra|wide"));
    assert_true(ct_item(fits) == 1);
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "layer%d", i);
        ct_model_add(saved, name, fits);
    }
    assert_refuses(ct_model_load(saved, path, NULL), CT_ERR_SHAPE, " more");
    ct_model_free(saved), ct_model_free(model);
}

TEST_MAIN(TEST(parameters_have_names_and_pytorchs_shapes), TEST(layers_start_as_pytorchs_do),
          TEST(a_batch_norm_follows_the_mode), TEST(stacked_cells_are_their_layers_in_turn),
          TEST(frozen_parameters_stay), TEST(tied_parameters_are_one),
          TEST(a_load_that_does_not_fit_names_all_and_changes_nothing))
