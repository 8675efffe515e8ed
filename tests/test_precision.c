/* Float results at the edges, and the accuracy of sums and functions. */
#include "support.h"

static void powers_and_small_arguments(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++)
            assert_same(ct_pow(VECTOR(dtype, -3, -2, 0, 3, 10), VECTOR(dtype, 2, 3, 0, 2, 3)),
                        VECTOR(dtype, 9, -8, 1, 9, 1000));
        assert_same(ct_log1p(VECTOR(CT_F32, 1e-10)), VECTOR(CT_F32, 1e-10));
        assert_same(ct_div(VECTOR(CT_F64, 49), ct_float(49)), VECTOR(CT_F64, 1));
        ct_assert_close(ct_pow(VECTOR(CT_F64, 1024), ct_float(0.1)), VECTOR(CT_F64, 2), 0, 1e-15);
    }
}

static void halves_compute_in_f32(void **state) {
    assert_same(ct_sum(ct_ones(CT_DIMS(4096), CT_F16)), TENSOR(CT_F16, CT_SCALAR, 4096));
    assert_same(ct_mean(ct_full(CT_DIMS(4096), ct_int(1000), CT_F16)), TENSOR(CT_F16, CT_SCALAR, 1000));
    assert_same(ct_softmax(ct_ones(CT_DIMS(8192), CT_F16), 0),
                ct_full(CT_DIMS(8192), ct_float(0x1p-13), CT_F16));
    assert_same(ct_mul(VECTOR(CT_F16, 0.001), ct_float(1e5)), VECTOR(CT_F16, 100.0625));
}

static void sums_are_blocked_on_every_axis(void **state) {
    const int64_t count = 1 << 21;
    ct_tensor tenths = ct_full(CT_DIMS(count), ct_float(0.1), CT_F32);
    const ct_tensor sums[] = {
        ct_sum(tenths), ct_select(ct_cumsum(tenths, 0), 0, -1),
        ct_sum_dims(ct_expand(ct_unsqueeze(tenths, 1), CT_DIMS(count, 3)), CT_DIMS(0), false),
        ct_sum_dims(ct_expand(ct_narrow(tenths, 0, 0, 20), CT_DIMS(count, 20)), CT_DIMS(0), false)};
    for (int i = 0; i < LENGTH(sums); i++)
        ct_assert_close(sums[i], ct_full_like(sums[i], ct_float(0.1 * (double)count)), 1e-6, 0);
}

static void a_large_mean_does_not_spoil_the_variance(void **state) {
    ct_tensor x = VECTOR(CT_F32, 10000, 10001, 10002, 10003);
    ct_tensor normed = ct_div(ct_sub(x, ct_mean(x)), ct_std_dims(x, CT_DIMS(0), 0, true));
    assert_near(normed, VECTOR(CT_F32, -1.34164, -0.447214, 0.447214, 1.34164));
}

static void activations_saturate(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        ct_tensor x = ct_variable(VECTOR(CT_F32, 20, -20, 200, -200));
        ct_tensor (*const activations[])(ct_tensor) = {ct_gelu_tanh, ct_gelu, ct_softplus, ct_silu};
        for (int i = 0; i < LENGTH(activations); i++) {
            assert_near(activations[i](x), VECTOR(CT_F32, 20, 0, 200, 0));
            assert_near(gradient_of_sum(activations[i](x), x), VECTOR(CT_F32, 1, 0, 1, 0));
        }
        assert_same(ct_tanh(x), VECTOR(CT_F32, 1, -1, 1, -1));
    }
}

static void masked_logits(void **state) {
    ct_tensor logits = ct_variable(TENSOR(CT_F32, CT_DIMS(1, 4), 1000, -INFINITY, 1000, -1e4));
    assert_same(ct_softmax(logits, 1), TENSOR(CT_F32, CT_DIMS(1, 4), 0.5, 0, 0.5, 0));
    ct_tensor loss = ct_cross_entropy(logits, I64S(0));
    assert_near(loss, ct_float(M_LN2));
    assert_same(gradient_of_sum(loss, logits), TENSOR(CT_F32, CT_DIMS(1, 4), -0.5, 0, 0.5, 0));
    assert_true(ct_item(ct_logsumexp(VECTOR(CT_F32, -INFINITY, -INFINITY))) == -HUGE_VAL);
    assert_true(ct_item(ct_logsumexp(VECTOR(CT_F32, 1, INFINITY))) == HUGE_VAL);
}

static void nan_wins(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int64_t before = 0; before < 5000; before = 3 * before + 1) {
            ct_tensor x =
                ct_cat((ct_tensor[]){ct_ones(CT_DIMS(before), CT_F32), VECTOR(CT_F32, 2, NAN, 9, NAN)}, 2, 0);
            assert_true(isnan(ct_item(ct_max(x))) && isnan(ct_item(ct_min(x))));
            assert_true(ct_item(ct_argmax(x, 0, false)) == before + 1 &&
                        ct_item(ct_argmin(x, 0, false)) == before + 1);
        }
        ct_tensor x = VECTOR(CT_F32, 2, NAN, -9, -0.0, 0);
        assert_same(ct_cummax(x, 0), VECTOR(CT_F32, 2, NAN, NAN, NAN, NAN));
        assert_same(ct_argsort(x, 0, false), I64S(2, 3, 4, 0, 1));
        assert_same(ct_relu(x), VECTOR(CT_F32, 2, NAN, 0, 0, 0));
        assert_same(ct_clamp(x, ct_int(-1), ct_int(1)), VECTOR(CT_F32, 1, NAN, -1, 0, 0));
    }
}

static void assert_within_ulps(ct_tensor (*op)(ct_tensor), long double (*exact)(long double), ct_tensor x,
                               double ulps) {
    enum { COUNT = 20000 };
    static double inputs[COUNT], outputs[COUNT];
    ct_assert_ok(ct_read(x, inputs, COUNT, CT_F64));
    ct_assert_ok(ct_read(op(x), outputs, COUNT, CT_F64));
    bool single = ct_dtype_of(x) == CT_F32;
    for (int i = 0; i < COUNT; i++) {
        long double expected = exact(inputs[i]),
                    rounded = single ? (long double)(float)expected : (long double)(double)expected;
        long double ulp = ldexpl(1, (int)fmin(1023, fmax(logb((double)rounded), single ? -126 : -1022)) -
                                        (single ? 23 : 52));
        if (isinf(rounded) ? outputs[i] != rounded : !(fabsl(outputs[i] - expected) <= ulps * ulp))
            fail_msg("at %.17g: %.17g, not %.17Lg", inputs[i], outputs[i], expected);
    }
}

static void the_exponentials_are_accurate_everywhere(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
            const double ranges[] = {1e-30, 1e-4, 1, 10, 120, 800};
            for (int i = 0; i < LENGTH(ranges); i++) {
                CT_SCOPED;
                ct_tensor x = ct_uniform(CT_DIMS(20000), -ranges[i], ranges[i], dtype);
                assert_within_ulps(ct_exp, expl, x, 1.5);
                assert_within_ulps(ct_expm1, expm1l, x, 2.5);
                assert_within_ulps(ct_tanh, tanhl, x, 3.5);
                assert_within_ulps(ct_erf, erfl, x, dtype == CT_F32 ? 2 : 4);
                assert_true(ct_item(ct_max(ct_abs(ct_tanh(x)))) <= 1);
            }
            ct_tensor special = VECTOR(dtype, NAN, INFINITY, -INFINITY, 0);
            assert_same(ct_exp(special), VECTOR(dtype, NAN, INFINITY, 0, 1));
            assert_same(ct_expm1(special), VECTOR(dtype, NAN, INFINITY, -1, 0));
            assert_same(ct_tanh(special), VECTOR(dtype, NAN, 1, -1, 0));
            assert_same(ct_erf(special), ct_tanh(special));
        }
    }
}

static void a_result_does_not_depend_on_its_position(void **state) {
    ct_tensor x = ct_uniform(CT_DIMS(70001), 0.1, 9, CT_F32), all = ct_log(ct_tanh(ct_pow(x, ct_sin(x))));
    for (int64_t length = 1; length < 40; length += 3) {
        ct_tensor part = ct_slice(x, 0, -length, CT_OPEN, 1);
        assert_same(ct_log(ct_tanh(ct_pow(part, ct_sin(part)))), ct_slice(all, 0, -length, CT_OPEN, 1));
    }
}

static void allclose_reports_the_worst_element(void **state) {
    ct_tensor expected = TENSOR(CT_F32, CT_DIMS(2, 2), 1, 1000, INFINITY, 4);
    ct_mismatch worst;
    assert_true(ct_allclose(TENSOR(CT_F64, CT_DIMS(2, 2), 1, 1000.005, INFINITY, 4), expected,
                            ct_tolerance_defaults(), NULL));
    assert_false(ct_allclose(TENSOR(CT_F32, CT_DIMS(2, 2), 1, 1001, INFINITY, 4.5), expected,
                             ct_tolerance_defaults(), &worst));
    assert_string_equal(worst.text, "2 of 4 elements are not close; the worst, at [1,1], is 4.5 against 4");
    assert_true(worst.count == 2 && worst.index.at[0] == 1 && worst.actual == 4.5 && worst.expected == 4);
    assert_false(ct_allclose(ct_float(1), ct_float(INFINITY), ct_tolerance_defaults(), NULL));
    assert_false(ct_allclose(ct_float(NAN), ct_float(NAN), ct_tolerance_defaults(), NULL));
    assert_true(ct_allclose(ct_float(NAN), ct_float(NAN), (ct_tolerance){.equal_nan = true}, NULL));
    assert_false(ct_allclose(I64S(INT64_MAX), I64S(INT64_MAX - 1), (ct_tolerance){0}, NULL));
    assert_true(ct_allclose(VECTOR(CT_U8, 0), VECTOR(CT_U8, 1), (ct_tolerance){.absolute = 1}, NULL));
    assert_false(ct_allclose(expected, I64S(1, 2, 3), ct_tolerance_defaults(), &worst));
    assert_int_equal(worst.count, -1);
    assert_error(CT_ERR_SHAPE, "allclose");
}

static void lgamma_is_accurate_near_its_roots_and_far_from_them(void **state) {
    enum { COUNT = 6000 };
    static double x[COUNT], exact[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const int turn = i / 3 - COUNT / 6;
        x[i] = (float)(i % 3 == 0   ? (i + 3) / 384.0
                       : i % 3 == 1 ? pow(1.08, turn)
                                    : 1 + i % 2 + 0x1p-21 * turn);
        exact[i] = (double)lgammal(x[i]);
    }
    for (int set = 0; use_instruction_set(&set); set++)
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++)
            ct_assert_close(ct_cast(ct_lgamma(tensor_of(dtype, CT_DIMS(-1), x, COUNT)), CT_F64),
                            tensor_of(CT_F64, CT_DIMS(-1), exact, COUNT), dtype == CT_F32 ? 1e-6 : 2e-15, 0);
}

TEST_MAIN(TEST(lgamma_is_accurate_near_its_roots_and_far_from_them), TEST(powers_and_small_arguments),
          TEST(halves_compute_in_f32), TEST(sums_are_blocked_on_every_axis),
          TEST(a_large_mean_does_not_spoil_the_variance), TEST(activations_saturate), TEST(masked_logits),
          TEST(nan_wins), TEST(the_exponentials_are_accurate_everywhere),
          TEST(a_result_does_not_depend_on_its_position), TEST(allclose_reports_the_worst_element))
