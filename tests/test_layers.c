/* The layers' ops on seeded random shapes and options, against the same thing written in simpler ops. */
#include "support.h"

enum { MOST_OPERANDS = 7 };

static int64_t between(int64_t low, int64_t high) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)(state >> 33) % (high - low + 1);
}

static int trials(int usual) {
    return on_stand_in() ? usual / 8 : usual;
}

static ct_dtype any_dtype(void) {
    return between(0, 1) ? CT_F32 : CT_F64;
}

static ct_tensor operand(ct_dims shape, ct_dtype dtype) {
    ct_tensor values = ct_randn(shape, dtype);
    if (shape.count == 4 && between(0, 1))
        return ct_variable(
            ct_permute(ct_contiguous(ct_permute(values, CT_DIMS(0, 2, 3, 1))), CT_DIMS(0, 3, 1, 2)));
    return ct_variable(arranged(values, between(0, 1) ? TRANSPOSED : ROW_MAJOR));
}

static ct_tensor any_layout(ct_tensor t) {
    return arranged(t, between(0, 2) ? ROW_MAJOR : (Arrangement)between(0, SPACED));
}

static void assert_alike(ct_tensor actual, ct_tensor expected) {
    double error = ct_dtype_of(expected) == CT_F64 ? 1e-11 : 2e-5;
    ct_assert_close(actual, expected, error,
                    error * (ct_numel(expected) ? 1 + ct_item(ct_max(ct_abs(expected))) : 1));
}

/* The values, the gradients by the fused kernels, and now and then second derivatives. */
static void assert_same_function(ct_tensor actual, ct_tensor expected, const ct_tensor *inputs, int count) {
    assert_alike(actual, expected);
    ct_tensor weights = any_layout(ct_randn(ct_shape(expected), ct_dtype_of(expected))),
              grads[2][MOST_OPERANDS];
    const bool twice = between(0, 3) == 0;
    ct_set_grad_enabled(twice);
    for (int side = 0; side < 2; side++) {
        ct_assert_ok(ct_vjp(side ? expected : actual, weights, inputs, count, grads[side]));
        ct_tensor squares = ct_int(0);
        for (int i = 0; twice && i < count; i++)
            squares = ct_add(squares, ct_mean(ct_square(grads[side][i])));
        if (twice)
            ct_assert_ok(ct_vjp(squares, CT_NONE, inputs, count, grads[side]));
    }
    for (int i = 0; i < count; i++)
        assert_alike(grads[0][i], grads[1][i]);
}

/* [batch, channels, rows, columns, tap rows, tap columns] */
static ct_tensor windows_of(ct_tensor x, ct_dims taps, ct_conv_options o, ct_dims more, double outside) {
    x = ct_pad(x, o.padding, CT_DIMS(o.padding.at[0] + more.at[0], o.padding.at[1] + more.at[1]),
               (ct_pad_options){CT_PAD_CONSTANT, ct_float(outside)});
    for (int d = 0; d < 2; d++)
        x = ct_slice(ct_unfold(x, 2 + d, (taps.at[d] - 1) * o.dilation.at[d] + 1, o.stride.at[d]), -1, 0,
                     CT_OPEN, o.dilation.at[d]);
    return x;
}

static ct_tensor slow_conv(ct_tensor x, ct_tensor weight, ct_conv_options o) {
    ct_dims w = ct_shape(weight);
    ct_tensor windows = windows_of(x, CT_DIMS(w.at[2], w.at[3]), o, CT_DIMS(0, 0), 0);
    ct_dims s = ct_shape(windows);
    ct_tensor operands[] = {
        ct_reshape(windows, CT_DIMS(s.at[0], o.groups, w.at[1], s.at[2], s.at[3], w.at[2], w.at[3])),
        ct_reshape(weight, CT_DIMS(o.groups, -1, w.at[1], w.at[2], w.at[3]))};
    return ct_flatten(ct_einsum("ngchwij,gocij->ngohw", operands, 2), 1, 2);
}

static ct_dims pair(int64_t low, int64_t high) {
    int64_t first = between(low, high);
    return CT_DIMS(first, between(0, 1) ? first : between(low, high));
}

static void check_convolution(ct_dims x, ct_dims w, ct_conv_options o, ct_dtype dtype) {
    CT_SCOPED;
    ct_tensor in[] = {operand(x, dtype), operand(w, dtype), operand(CT_DIMS(w.at[0]), dtype)};
    ct_tensor expected = slow_conv(in[0], in[1], o);
    assert_same_function(ct_conv2d(any_layout(in[0]), any_layout(in[1]), any_layout(in[2]), o),
                         ct_add(expected, ct_reshape(in[2], CT_DIMS(-1, 1, 1))), in, 3);

    /* The transposed convolution is that gradient by the image. */
    ct_set_grad_enabled(true);
    ct_tensor reverse[] = {operand(ct_shape(expected), dtype), in[1], operand(CT_DIMS(x.at[1]), dtype)},
              image;
    ct_assert_ok(ct_vjp(expected, reverse[0], in, 1, &image));
    o.output_padding = CT_DIMS(0, 0);
    for (int d = 0; d < 2; d++)
        o.output_padding.at[d] =
            (x.at[2 + d] + 2 * o.padding.at[d] - (w.at[2 + d] - 1) * o.dilation.at[d] - 1) % o.stride.at[d];
    assert_same_function(ct_conv_transpose2d(reverse[0], reverse[1], reverse[2], o),
                         ct_add(image, ct_reshape(reverse[2], CT_DIMS(-1, 1, 1))), reverse, 3);
}

static void convolutions(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < trials(160); trial++) {
            ct_conv_options o = {pair(1, 3), pair(0, 3), pair(1, 2 + trial % 2), CT_DIMS(0),
                                 between(0, 1) ? 1 : between(2, 11)};
            int64_t widest = o.groups == 1 ? 20 : between(1, 3);
            ct_dims taps = pair(1, 4),
                    w = CT_DIMS(o.groups * between(1, widest), between(1, widest), taps.at[0], taps.at[1]);
            ct_dims x = CT_DIMS(between(1, 3), o.groups * w.at[1], 0, 0);
            for (int d = 0; d < 2; d++)
                x.at[2 + d] = (int64_t)fmax(1, (double)((taps.at[d] - 1) * o.dilation.at[d] + 1 -
                                                        2 * o.padding.at[d])) +
                              between(0, 7);
            check_convolution(x, w, o, any_dtype());
        }
    }
}

/* Past one band in each direction, and with panels shared out. */
static void large_convolutions(void **state) {
    need_speed();
    const ct_conv_options same = {CT_DIMS(1, 1), CT_DIMS(1, 1), CT_DIMS(1, 1), CT_DIMS(0), 1};
    ct_conv_options strided = same, depthwise = same;
    strided.stride = CT_DIMS(2, 2), depthwise.groups = 27;
    check_convolution(CT_DIMS(2, 3, 2, 900), CT_DIMS(5, 3, 3, 3), strided, CT_F32);
    check_convolution(CT_DIMS(3, 16, 41, 30), CT_DIMS(32, 16, 3, 3), same, CT_F32);
    check_convolution(CT_DIMS(37, 6, 4, 4), CT_DIMS(70, 6, 3, 3), same, CT_F64);
    check_convolution(CT_DIMS(1, 130, 7, 7), CT_DIMS(150, 130, 3, 3), same, CT_F32);
    check_convolution(CT_DIMS(2, 27, 30, 30), CT_DIMS(27, 1, 3, 3), depthwise, CT_F32);
    check_convolution(CT_DIMS(2, 1, 3, 900), CT_DIMS(1, 1, 3, 3), same, CT_F32);
    check_convolution(CT_DIMS(9, 1, 41, 30), CT_DIMS(1, 1, 5, 2), same, CT_F64);
    check_convolution(CT_DIMS(2, 1, 41, 30), CT_DIMS(1, 1, 3, 3), strided, CT_F32);
}

static ct_tensor window_sums(ct_tensor x, ct_dims taps, ct_conv_options o, ct_dims more) {
    return ct_sum_dims(windows_of(x, taps, o, more, 0), CT_DIMS(4, 5), false);
}

static void pooling(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < trials(200); trial++) {
            CT_SCOPED;
            const bool takes_largest = trial % 2;
            ct_dims taps = pair(1, 4),
                    shape = CT_DIMS(between(1, 2), between(1, 21), between(7, 12), between(7, 12)),
                    more = pair(0, 0);
            ct_pool_options o = {pair(1, 3), CT_DIMS(between(0, taps.at[0] / 2), between(0, taps.at[1] / 2)),
                                 pair(1, 1 + takes_largest), between(0, 1), between(0, 1)};
            if (trial % 5 == 0)
                taps = o.stride = pair(2, 2), o.padding = pair(0, 0), o.dilation = pair(1, 1);
            ct_tensor x = operand(shape, any_dtype()),
                      actual = (takes_largest ? ct_max_pool2d : ct_avg_pool2d)(any_layout(x), taps, o);
            for (int d = 0; d < 2; d++) {
                int64_t spare =
                    shape.at[2 + d] + 2 * o.padding.at[d] - (taps.at[d] - 1) * o.dilation.at[d] - 1;
                int64_t last_start = (spare + o.stride.at[d] - 1) / o.stride.at[d] * o.stride.at[d];
                more.at[d] =
                    o.ceil_mode && last_start < shape.at[2 + d] + o.padding.at[d] ? last_start - spare : 0;
            }
            ct_conv_options spacing = {o.stride, o.padding, o.dilation},
                            unpadded = {o.stride, pair(0, 0), o.dilation};
            ct_tensor counted = ct_pad(ct_ones_like(x), o.padding, o.padding,
                                       (ct_pad_options){CT_PAD_CONSTANT, ct_int(o.count_include_pad)});
            assert_same_function(
                actual,
                takes_largest
                    ? ct_max_dims(windows_of(x, taps, spacing, more, -HUGE_VAL), CT_DIMS(4, 5), false)
                    : ct_div(window_sums(x, taps, spacing, more), window_sums(counted, taps, unpadded, more)),
                &x, 1);
        }
    }
    ct_tensor ties = ct_variable(TENSOR(CT_F32, CT_DIMS(1, 6), 2, 2, 1, NAN, -HUGE_VAL, -HUGE_VAL));
    ct_tensor largest = ct_max_pool1d(ties, 2, ct_pool_defaults());
    assert_same(largest, TENSOR(CT_F32, CT_DIMS(1, 3), 2, NAN, -HUGE_VAL));
    assert_same(gradient_of_sum(largest, ties), TENSOR(CT_F32, CT_DIMS(1, 6), 1, 0, 0, 1, 1, 0));
}

static ct_tensor standardised(ct_tensor x, ct_dims dims, bool centres) {
    x = centres ? ct_sub(x, ct_mean_dims(x, dims, true)) : x;
    return ct_div(x, ct_sqrt(ct_add(ct_mean_dims(ct_square(x), dims, true), ct_float(0.01))));
}

static void norms(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < trials(48); trial++) {
            CT_SCOPED;
            ct_dtype dtype = any_dtype();
            ct_dims shape = CT_DIMS(between(2, trial % 8 ? 5 : 90), between(1, 19), between(1, 4),
                                    between(2, trial % 7 ? 9 : 150));
            ct_dims last = CT_DIMS(shape.at[2], shape.at[3]), per_channel = CT_DIMS(-1, 1, 1);
            ct_tensor in[] = {operand(shape, dtype), operand(last, dtype), operand(last, dtype)};
            assert_same_function(ct_layer_norm(any_layout(in[0]), last, in[1], in[2], 0.01),
                                 ct_add(ct_mul(standardised(in[0], CT_DIMS(2, 3), true), in[1]), in[2]), in,
                                 3);
            ct_set_grad_enabled(true);
            assert_same_function(ct_rms_norm(in[0], last, CT_NONE, 0.01),
                                 standardised(in[0], CT_DIMS(2, 3), false), in, 1);
            ct_set_grad_enabled(true);
            in[1] = operand(CT_DIMS(shape.at[1]), dtype), in[2] = operand(CT_DIMS(shape.at[1]), dtype);
            assert_same_function(
                ct_batch_norm(any_layout(in[0]),
                              (ct_batch_norm_options){in[1], in[2], CT_NONE, CT_NONE, true, 0.1, 0.01}),
                ct_add(ct_mul(standardised(in[0], CT_DIMS(0, 2, 3), true), ct_reshape(in[1], per_channel)),
                       ct_reshape(in[2], per_channel)),
                in, 3);
        }
    }
}

static void norms_on_known_cases(void **state) {
    assert_near(ct_layer_norm(VECTOR(CT_F32, 10000, 10001, 10002, 10003), CT_DIMS(4), CT_NONE, CT_NONE, 0),
                VECTOR(CT_F32, -1.34164, -0.44721, 0.44721, 1.34164));
    for (Arrangement arrangement = 0; arrangement < ARRANGEMENTS; arrangement++) {
        ct_tensor x = ct_variable(VECTOR(CT_F32, 3, 4));
        assert_near(gradient_of_sum(
                        ct_select(ct_rms_norm(arranged(x, arrangement), CT_DIMS(2), CT_NONE, 0), 0, 0), x),
                    VECTOR(CT_F32, 0.181019, -0.135765));
    }
    ct_batch_norm_options o = ct_batch_norm_defaults();
    o.running_mean = VECTOR(CT_F32, 0), o.running_var = VECTOR(CT_F32, 1), o.momentum = 0.5, o.epsilon = 0;
    assert_near(ct_batch_norm(TENSOR(CT_F32, CT_DIMS(2, 1), 2, 6), o), TENSOR(CT_F32, CT_DIMS(2, 1), -1, 1));
    assert_true(ct_item(o.running_mean) == 2 && ct_item(o.running_var) == 4.5);
    o.training = false;
    assert_near(ct_batch_norm(TENSOR(CT_F32, CT_DIMS(1, 1), 5), o), TENSOR(CT_F32, CT_DIMS(1, 1), sqrt(2)));
    assert_true(ct_item(o.running_mean) == 2);
}

static ct_tensor slow_attention(const ct_tensor *in, ct_attention_options o) {
    ct_tensor scores = ct_mul(ct_matmul(in[0], ct_transpose(in[1], -1, -2)), ct_float(o.scale));
    ct_tensor powers =
        ct_exp(o.mask != CT_NONE && ct_dtype_of(o.mask) != CT_BOOL ? ct_add(scores, o.mask) : scores);
    powers = o.mask != CT_NONE && ct_dtype_of(o.mask) == CT_BOOL ? ct_mul(powers, o.mask) : powers;
    powers = o.causal ? ct_tril(powers, 0) : powers;
    ct_tensor totals = ct_sum_dims(powers, CT_DIMS(-1), true);
    return ct_matmul(ct_div(powers, ct_where(ct_eq(totals, ct_int(0)), ct_int(1), totals)), in[2]);
}

static void attention(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < trials(160); trial++) {
            CT_SCOPED;
            ct_dtype dtype = any_dtype();
            const int64_t longest = trial % 40 == 39 ? 1100
                                    : trial % 3      ? 60
                                                     : 5,
                          batch = longest > 100 ? 1 : between(1, 2);
            const int64_t queries = between(1, longest), keys = between(1, longest > 100 ? longest : 60),
                          heads = between(1, 3);
            const int64_t depth = between(0, 1) ? 16 : between(1, 20), shared = between(0, 1) ? heads : 1;
            ct_tensor in[] = {operand(CT_DIMS(batch, heads, queries, depth), dtype),
                              operand(CT_DIMS(batch, shared, keys, depth), dtype),
                              operand(CT_DIMS(shared, keys, between(0, 1) ? depth : between(1, 20)), dtype),
                              operand(CT_DIMS(queries, keys), dtype)};
            ct_tensor masks[] = {
                CT_NONE,
                ct_bernoulli(CT_DIMS(batch, 1, between(0, 1) ? queries : 1, keys), ct_float(0.6), CT_BOOL),
                ct_detach(in[3]), in[3]};
            ct_attention_options o = {masks[trial % 4], between(0, 1), 0.2};
            assert_same_function(
                ct_scaled_dot_product_attention(any_layout(in[0]), any_layout(in[1]), any_layout(in[2]), o),
                slow_attention(in, o), in, o.mask == in[3] ? 4 : 3);
        }
    }
}

static void a_query_that_sees_nothing_gives_zeros(void **state) {
    ct_tensor x = ct_variable(ct_randn(CT_DIMS(2, 4), CT_F32));
    ct_tensor masks[] = {TENSOR(CT_BOOL, CT_DIMS(2, 1), 0, 1), TENSOR(CT_F32, CT_DIMS(2, 1), -HUGE_VAL, 0)};
    for (int i = 0; i < 4; i++) {
        ct_attention_options o = ct_attention_defaults();
        o.mask = masks[i % 2], o.dropout = i < 2 ? 0 : 0.1;
        ct_tensor y = ct_scaled_dot_product_attention(x, x, x, o);
        assert_same(ct_select(y, 0, 0), ct_zeros(CT_DIMS(4), CT_F32));
        assert_true(ct_item(ct_all(ct_isfinite(gradient_of_sum(y, x)))) == 1);
    }
}

static void attention_keeps_no_scores(void **state) {
    ct_assert_ok(ct_set_device(CT_META));
    ct_tensor x = ct_variable(ct_empty(CT_DIMS(100000, 16), CT_F32));
    ct_reset_peak_memory(CT_META);
    assert_non_null(gradient_of_sum(ct_scaled_dot_product_attention(x, x, x, ct_attention_defaults()), x));
    assert_true(ct_memory_of(CT_META).peak_bytes < 8 * sizeof(float[100000][16]));
}

/* The outputs, and then the last states. */
static ct_tensor slow_recurrent(const ct_tensor *in, bool is_lstm) {
    ct_tensor h = in[5], c = in[6], outputs[16], x[4], s[4];
    int steps = (int)ct_size(in[0], 0);
    for (int step = 0; step < steps; outputs[step++] = h) {
        ct_chunk(ct_linear(ct_select(in[0], 0, step), in[1], in[3]), 3 + is_lstm, 1, x);
        ct_chunk(ct_linear(h, in[2], in[4]), 3 + is_lstm, 1, s);
        ct_tensor first = ct_sigmoid(ct_add(x[0], s[0])), second = ct_sigmoid(ct_add(x[1], s[1]));
        ct_tensor candidate = ct_tanh(ct_add(x[2], is_lstm ? s[2] : ct_mul(first, s[2])));
        c = ct_add(ct_mul(second, c), ct_mul(first, candidate));
        h = is_lstm ? ct_mul(ct_sigmoid(ct_add(x[3], s[3])), ct_tanh(c))
                    : ct_add(ct_mul(ct_sub(ct_int(1), second), candidate), ct_mul(second, h));
    }
    outputs[steps] = h, outputs[steps + 1] = c;
    return ct_stack(outputs, steps + 1 + is_lstm, 0);
}

static void recurrent_cells(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < trials(80); trial++) {
            CT_SCOPED;
            const bool is_lstm = trial % 2;
            ct_dtype dtype = any_dtype();
            const int64_t width = trial % 20 > 17 ? 270
                                  : between(0, 1) ? 32
                                                  : between(1, 70),
                          gates = (3 + is_lstm) * width;
            const int64_t batch = between(1, trial % 3 ? 3 : 60), inputs = between(1, 9);
            const ct_dims shapes[] = {CT_DIMS(between(1, 5), batch, inputs),
                                      CT_DIMS(gates, inputs),
                                      CT_DIMS(gates, width),
                                      CT_DIMS(gates),
                                      CT_DIMS(gates),
                                      CT_DIMS(batch, width),
                                      CT_DIMS(batch, width)};
            ct_tensor in[MOST_OPERANDS];
            for (int i = 0; i < MOST_OPERANDS; i++)
                in[i] = ct_variable(
                    ct_mul(operand(shapes[i], dtype), ct_float(i == 2 ? 1 / sqrt((double)width) : 0.5)));
            ct_rnn_state last = {any_layout(in[5]), in[6]};
            ct_tensor outputs = (is_lstm ? ct_lstm : ct_gru)(
                any_layout(in[0]), (ct_rnn_weights){in[1], any_layout(in[2]), in[3], in[4]}, &last);
            ct_tensor parts[] = {outputs, ct_unsqueeze(last.hidden, 0),
                                 is_lstm ? ct_unsqueeze(last.cell, 0) : NULL};
            assert_same_function(ct_cat(parts, 2 + is_lstm, 0), slow_recurrent(in, is_lstm), in, 6 + is_lstm);
        }
    }
}

static void dropout_keeps_the_mean_and_its_mask(void **state) {
    ct_tensor x = ct_variable(ct_ones(CT_DIMS(20000), CT_F32)), y = ct_dropout(x, 0.75, true);
    assert_true(fabs(ct_item(ct_mean(y)) - 1) < 0.05 && ct_item(ct_max(y)) == 4);
    assert_same(gradient_of_sum(y, x), y);
    assert_same(ct_dropout(x, 0.75, false), x);
    assert_same(ct_dropout(x, 1, true), ct_zeros_like(x));
}

static void embeddings_and_rotations(void **state) {
    ct_tensor table = ct_variable(TENSOR(CT_F32, CT_DIMS(3, 1), 5, 6, 7)),
              rows = ct_embedding(TENSOR(CT_U8, CT_DIMS(2, 2), 2, 0, 2, 1), table, 0);
    assert_same(rows, TENSOR(CT_F32, CT_DIMS(2, 2, 1), 7, 5, 7, 6));
    assert_same(gradient_of_sum(rows, table), TENSOR(CT_F32, CT_DIMS(3, 1), 0, 1, 2));
    assert_faults(ct_embedding(I64S(3), table, CT_NO_PADDING), CT_ERR_INDEX, "embedding: index 3");
    assert_near(ct_rotary_embedding(TENSOR(CT_F32, CT_DIMS(1, 4), 1, 0, 0, 1),
                                    (ct_rotary_options){I64S(3), 100, true}),
                TENSOR(CT_F32, CT_DIMS(1, 4), cos(3), sin(3), -sin(0.3), cos(0.3)));
}

static void losses_weigh_and_reduce(void **state) {
    ct_tensor logits = ct_log(TENSOR(CT_F64, CT_DIMS(3, 2), 1, 3, 1, 1, 9, 1));
    ct_cross_entropy_options o = ct_cross_entropy_defaults();
    o.weight = VECTOR(CT_F64, 1, 2), o.label_smoothing = 0.5;
    double total = 2 * log(4.0 / 3) + log(2), uniform = (log(4) + 2 * log(4.0 / 3) + 3 * log(2)) / 2;
    assert_near(ct_cross_entropy_with(logits, I64S(1, 0, -100), o), ct_float((total + uniform) / 2 / 3));
    assert_faults(ct_cross_entropy_with(logits, I64S(1, 0, -1), ct_cross_entropy_defaults()), CT_ERR_INDEX,
                  "index -1");

    ct_tensor x = VECTOR(CT_F32, -200, 0, 200), ones = ct_ones_like(x);
    ct_binary_cross_entropy_options binary = {CT_REDUCE_SUM, VECTOR(CT_F32, 1, 2, 1), ct_float(3)};
    assert_near(ct_binary_cross_entropy_with_logits(x, ones, binary), ct_float(600 + 6 * log(2)));
    assert_near(ct_mse_loss(ct_cast(x, CT_F16), ct_cast(ct_mul(x, ct_float(-0.5)), CT_F16), CT_REDUCE_MEAN),
                ct_float(60000));
    assert_fails(ct_mse_loss(ct_unsqueeze(x, 1), x, CT_REDUCE_MEAN), CT_ERR_SHAPE,
                 "the target must be [3,1], not [3]");
    assert_fails(ct_l1_loss(x, x, 0), CT_ERR_ARGUMENT, "not a reduction");
}

static void autocast_keeps_parameters_in_f32(void **state) {
    ct_tensor x = ct_randn(CT_DIMS(8, 40), CT_F32), w = ct_variable(ct_randn(CT_DIMS(5, 40), CT_F32)),
              labels = ct_randint(CT_DIMS(8), 0, 5, CT_I64);
    ct_tensor exact = gradient_of_sum(ct_cross_entropy(ct_linear(x, w, CT_NONE), labels), w);
    ct_scope scope = ct_scope_open();
    ct_assert_ok(ct_set_autocast(CT_BF16));
    ct_tensor logits = ct_linear(x, w, CT_NONE), loss = ct_cross_entropy(logits, labels),
              image = ct_reshape(x, CT_DIMS(1, 1, 8, 40));
    assert_true(ct_dtype_of(logits) == CT_BF16 && ct_dtype_of(loss) == CT_F32);
    assert_int_equal(ct_dtype_of(ct_conv2d(image, image, CT_NONE, ct_conv_defaults())), CT_BF16);
    assert_int_equal(ct_dtype_of(ct_scaled_dot_product_attention(x, x, x, ct_attention_defaults())), CT_BF16);
    assert_int_equal(ct_dtype_of(ct_matmul(ct_cast(x, CT_F64), ct_transpose(x, 0, 1))), CT_F64);
    assert_int_equal(ct_dtype_of(gradient_of_sum(loss, w)), CT_F32);
    ct_assert_close(ct_grad(w), exact, 0.05, 0.02);
    ct_scope_close(scope);
    assert_int_equal(ct_dtype_of(ct_linear(x, w, CT_NONE)), CT_F32);
}

static ct_tensor ones(ct_dims shape) {
    return ct_ones(shape, CT_F32);
}

static void empty_batches_have_zero_gradients(void **state) {
    ct_tensor w = ct_variable(ones(CT_DIMS(2, 3, 1, 1))),
              y = ct_conv2d(ones(CT_DIMS(0, 3, 4, 4)), w, CT_NONE, ct_conv_defaults());
    assert_shape(y, CT_DIMS(0, 2, 4, 4));
    assert_same(gradient_of_sum(ct_max_pool2d(y, CT_DIMS(2), ct_pool_defaults()), w), ct_zeros_like(w));
}

static void bad_operands_are_named(void **state) {
    ct_tensor image = ones(CT_DIMS(1, 4, 5, 5)), weight = ones(CT_DIMS(6, 4, 3, 3)),
              matrix = ones(CT_DIMS(4, 3));
    ct_conv_options o = ct_conv_defaults();
    assert_fails(ct_conv2d(matrix, weight, CT_NONE, o), CT_ERR_SHAPE,
                 "conv2d: x is [4,3], but must be [batch, channels, height, width]");
    assert_fails(ct_conv2d(image, weight, VECTOR(CT_F32, 1), o), CT_ERR_SHAPE,
                 "the bias must be [6], not [1]");
    assert_fails(ct_conv2d(ct_cast(image, CT_U8), weight, CT_NONE, o), CT_ERR_DTYPE, "needs floats, not u8");
    assert_fails(ct_conv2d(image, CT_NONE, CT_NONE, o), CT_ERR_ARGUMENT, "CT_NONE");
    o.groups = 2;
    assert_fails(ct_conv2d(image, weight, CT_NONE, o), CT_ERR_SHAPE,
                 "in 2 groups the weight must be [out, channels / groups");
    o.groups = 1, o.dilation = CT_DIMS(3);
    assert_fails(ct_conv2d(image, weight, CT_NONE, o), CT_ERR_SHAPE,
                 "a window of 3 with dilation 3 does not fit in a size of 5");
    o.stride = CT_DIMS(0);
    assert_fails(ct_conv2d(image, weight, CT_NONE, o), CT_ERR_ARGUMENT, "the stride is [0]");
    assert_fails(ct_max_pool2d(image, CT_DIMS(6), ct_pool_defaults()), CT_ERR_SHAPE, "does not fit");
    assert_fails(ct_layer_norm(image, CT_DIMS(4), CT_NONE, CT_NONE, 0), CT_ERR_SHAPE,
                 "does not end in the dims [4]");
    assert_fails(ct_batch_norm(ones(CT_DIMS(1, 4)), ct_batch_norm_defaults()), CT_ERR_SHAPE,
                 "more than one value for each channel");
    assert_fails(ct_scaled_dot_product_attention(image, matrix, matrix, ct_attention_defaults()),
                 CT_ERR_SHAPE, "q is [1,4,5,5], k [4,3]");
    assert_fails(ct_lstm(ones(CT_DIMS(2, 1, 3)), (ct_rnn_weights){matrix, matrix, CT_NONE, CT_NONE}, NULL),
                 CT_ERR_SHAPE, "the weight_ih must be [12,3], not [4,3]");
    assert_fails(ct_dropout(matrix, 1.5, true), CT_ERR_ARGUMENT, "p is 1.5");
}

static void a_bf16_convolution_rounds_its_exact_sums(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int trial = 0; trial < 8; trial++) {
            const int64_t groups = 1 + trial % 2, inputs = 4 + trial % 3,
                          outputs = trial < 4 ? 6 : 35 + trial;
            ct_tensor in[] = {
                arranged(ct_randint(CT_DIMS(2 + trial / 6, groups * inputs, 7, 6), -3, 4, CT_F32),
                         trial % ARRANGEMENTS),
                ct_randint(CT_DIMS(groups * outputs, inputs, 3, 2), -3, 4, CT_F32),
                ct_randint(CT_DIMS(groups * outputs), -3, 4, CT_F32)};
            const ct_conv_options options = {CT_DIMS(1 + trial / 4), CT_DIMS(1), CT_DIMS(1), CT_DIMS(0),
                                             groups};
            ct_tensor results[2][4];
            for (int half = 0; half < 2; half++) {
                ct_tensor leaves[3];
                for (int i = 0; i < 3; i++)
                    leaves[i] = ct_variable(ct_cast(in[i], half ? CT_BF16 : CT_F32));
                results[half][0] = ct_conv2d(leaves[0], leaves[1], leaves[2], options);
                ct_assert_ok(ct_vjp(results[half][0], ct_sign(results[0][0]), leaves, 3, results[half] + 1));
            }
            for (int i = 0; i < 4; i++)
                assert_same(results[1][i], ct_cast(results[0][i], CT_BF16));
        }
    }
}

static void an_embedding_reads_a_table_in_any_order(void **state) {
    ct_tensor table = ct_variable(ct_randn(CT_DIMS(30, 1100), CT_F64)),
              index = ct_randint(CT_DIMS(50), 0, 30, CT_I64);
    assert_same_function(ct_embedding(index, arranged(table, TRANSPOSED), CT_NO_PADDING),
                         ct_matmul(ct_one_hot(index, 30, CT_F64), table), &table, 1);
}

TEST_MAIN(TEST(an_embedding_reads_a_table_in_any_order), TEST(a_bf16_convolution_rounds_its_exact_sums),
          TEST(convolutions), TEST(large_convolutions), TEST(pooling), TEST(norms),
          TEST(norms_on_known_cases), TEST(attention), TEST(a_query_that_sees_nothing_gives_zeros),
          TEST(attention_keeps_no_scores), TEST(recurrent_cells), TEST(dropout_keeps_the_mean_and_its_mask),
          TEST(embeddings_and_rotations), TEST(losses_weigh_and_reduce),
          TEST(autocast_keeps_parameters_in_f32), TEST(empty_batches_have_zero_gradients),
          TEST(bad_operands_are_named))
