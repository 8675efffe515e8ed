#include "support.h"

/* The value of x, with its gradient multiplied by factor. */
static ct_tensor misreported(ct_tensor x, ct_tensor factor) {
    return ct_add(ct_detach(x), ct_mul(ct_sub(x, ct_detach(x)), factor));
}

typedef struct {
    ct_tensor (*op)(ct_tensor);
    ct_tensor factor;
} Plant;

static ct_tensor planted(const ct_tensor *in, void *context) {
    const Plant *plant = context;
    return ct_mul(plant->op(misreported(in[1], plant->factor)), in[0]);
}

static ct_status check_plant(Plant plant, ct_tensor x, ct_gradcheck_report *report) {
    return ct_gradcheck(planted, &plant, (ct_tensor[]){ct_float(2), x}, 2, ct_gradcheck_defaults(), report);
}

static ct_tensor softmax(ct_tensor x) {
    return ct_softmax(x, -1);
}

static ct_tensor mean_of_tanh(ct_tensor x) {
    return ct_mean(ct_tanh(x));
}

static ct_tensor tiny_sine(ct_tensor x) {
    return ct_mul(ct_sin(x), ct_float(1e-9));
}

static void a_rule_that_is_one_percent_off_fails(void **state) {
    ct_tensor (*const ops[])(ct_tensor) = {ct_exp, ct_relu, softmax, mean_of_tanh, tiny_sine};
    const ct_dims shapes[] = {CT_DIMS(3, 4), CT_DIMS(9, 11), CT_DIMS(150, 200)};
    for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
        for (int i = 0; i < LENGTH(ops) * LENGTH(shapes); i++) {
            ct_tensor x = ct_randn(shapes[i % LENGTH(shapes)], dtype);
            ct_gradcheck_report report;
            ct_assert_ok(check_plant((Plant){ops[i / LENGTH(shapes)], ct_float(1)}, x, &report));
            assert_int_equal(report.order, 0);
            assert_refuses(check_plant((Plant){ops[i / LENGTH(shapes)], ct_float(1.01)}, x, &report),
                           CT_ERR_AUTOGRAD, "by input 1");
            assert_in_range(1000 * report.error, 4, 16);
        }
    }
}

static void one_wrong_element_is_named(void **state) {
    for (int64_t rows = 3; rows <= 3000; rows *= 1000) {
        ct_tensor x = ct_zeros(CT_DIMS(rows, 5), CT_F64), factors = ct_ones_like(x);
        ct_assert_ok(ct_assign(ct_select(ct_select(factors, 0, 2), 0, 3), ct_float(1.01)));
        ct_gradcheck_report report;
        assert_int_equal(check_plant((Plant){ct_exp, factors}, x, &report), CT_ERR_AUTOGRAD);
        assert_true(report.order == 1 && report.input == 1 && report.index.at[0] == 2 &&
                    report.index.at[1] == 3);
        assert_true(fabs(report.analytic / report.numeric - 1.01) < 1e-6);
        assert_error(CT_ERR_AUTOGRAD,
                     rows > 3 ? "by input 1 at [2,3] of a random weighting"
                              : "gradcheck: the gradient by input 1 at [2,3] of output element 13 is 2.02, "
                                "but finite differences give 2: a relative error of 0.0099");
    }
}

static void a_kink_is_not_a_wrong_rule(void **state) {
    for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
        ct_gradcheck_report report;
        ct_tensor x = VECTOR(dtype, 0, 1, 1e-3, -2, 0);
        ct_assert_ok(check_plant((Plant){ct_relu, ct_float(1)}, x, &report));
        assert_int_equal(report.kinks, 2);
        ct_assert_ok(check_plant((Plant){ct_floor, ct_float(1)}, x, &report));
        assert_int_equal(report.kinks, 4);
        assert_refuses(check_plant((Plant){ct_max, ct_float(3)}, VECTOR(dtype, 1, 1), &report),
                       CT_ERR_AUTOGRAD, "at this kink the slopes are");
    }
}

static ct_tensor centred_sum(ct_tensor x) {
    return ct_sum(ct_sub(x, ct_mean(x)));
}

static void hard_functions_with_right_rules_pass(void **state) {
    for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
        ct_gradcheck_report report;
        ct_assert_ok(check_plant((Plant){ct_log, ct_float(1)}, VECTOR(dtype, 1e-3, 1, 1e6), &report));
        ct_assert_ok(check_plant((Plant){ct_sin, ct_float(1)}, VECTOR(dtype, 1000, -M_PI_2), &report));
        ct_assert_ok(check_plant((Plant){centred_sum, ct_float(1)}, ct_randn(CT_DIMS(20), dtype), &report));
    }
}

static void missing_and_nan_gradients_fail(void **state) {
    assert_refuses(check_plant((Plant){ct_detach, ct_float(1)}, VECTOR(CT_F32, 1), NULL), CT_ERR_AUTOGRAD,
                   "is 0, but");
    assert_refuses(check_plant((Plant){ct_log, ct_float(1)}, VECTOR(CT_F32, -1), NULL), CT_ERR_ARITHMETIC,
                   "gives NaN");
    assert_refuses(check_plant((Plant){ct_exp, ct_float(1)}, I64S(1), NULL), CT_ERR_DTYPE,
                   "nothing to check");
    assert_refuses(check_plant((Plant){ct_bitwise_not, ct_float(1)}, VECTOR(CT_F32, 1), NULL), CT_ERR_DTYPE,
                   "bitwise_not");
}

static ct_tensor masked_root(const ct_tensor *in, void *context) {
    return ct_where(ct_gt(in[0], ct_int(0)), ct_sqrt(in[0]), ct_int(0));
}

/* Right in value and slope, but with no curvature. */
static ct_tensor linearised_square(const ct_tensor *in, void *context) {
    ct_tensor fixed = ct_detach(in[0]);
    return ct_mul(fixed, ct_sub(ct_mul(in[0], ct_int(2)), fixed));
}

static void the_second_order_is_checked_on_request(void **state) {
    ct_tensor x = VECTOR(CT_F64, -1, 2);
    ct_gradcheck_options options = ct_gradcheck_defaults();
    assert_refuses(ct_gradcheck(masked_root, NULL, &x, 1, options, NULL), CT_ERR_AUTOGRAD, "nan, but");
    ct_assert_ok(ct_gradcheck(linearised_square, NULL, &x, 1, options, NULL));
    options.order = 2;
    assert_refuses(ct_gradcheck(linearised_square, NULL, &x, 1, options, NULL), CT_ERR_AUTOGRAD,
                   "second-order gradient by input 0 at [0]");
    assert_refuses(ct_gradcheck(linearised_square, NULL, &x, 1, (ct_gradcheck_options){0}, NULL),
                   CT_ERR_ARGUMENT, "ct_gradcheck_defaults");
}

static ct_tensor dropout(const ct_tensor *in, void *context) {
    return ct_mul(ct_square(in[0]), ct_bernoulli(ct_shape(in[0]), ct_float(0.5), CT_BOOL));
}

static void a_check_leaves_no_trace(void **state) {
    ct_tensor x = ct_variable(ct_randn(CT_DIMS(10), CT_F64)), before = ct_clone(x);
    ct_random_state stream = ct_get_random_state();
    ct_assert_gradients(dropout, NULL, &x, 1, 2);
    assert_true(ct_grad(x) == CT_NONE && ct_get_random_state().counter == stream.counter &&
                ct_set_grad_enabled(true));
    assert_same(x, before);
}

/* y[i] = w * sin(x[i]). The context scales the forward, and the gradient by w. */
enum { WIDTH = 4 };
typedef struct {
    double forward, backward;
} Errors;

/* NOLINTBEGIN(bugprone-macro-parentheses): Real is a type */
#define SINE_KERNEL(Real)                                                                          \
    static void forward_##Real(const Real *const *in, Real out[], void *errors) {                  \
        for (int i = 0; i < WIDTH; i++)                                                            \
            out[i] = (Real)(in[1][0] * sin((double)in[0][i]) * ((Errors *)errors)->forward);       \
    }                                                                                              \
    static void backward_##Real(const Real *const *in, const Real *grad, Real *const grads[],      \
                                void *errors) {                                                    \
        for (int i = 0; i < WIDTH; i++) {                                                          \
            grads[0][i] = (Real)(grad[i] * in[1][0] * cos((double)in[0][i]));                      \
            grads[1][0] += (Real)(grad[i] * sin((double)in[0][i]) * ((Errors *)errors)->backward); \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
SINE_KERNEL(float)
SINE_KERNEL(double)

static ct_tensor sine_reference(const ct_tensor *in, void *context) {
    return ct_mul(in[1], ct_sin(in[0]));
}

static ct_status check_kernel(ct_dtype dtype, Errors errors, ct_function *reference) {
    ct_kernel_f32 f32 = {2,
                         {(float[]){0.5F, 1, 2, 3}, (float[]){1.5F}},
                         {CT_DIMS(WIDTH), CT_SCALAR},
                         CT_DIMS(WIDTH),
                         forward_float,
                         backward_float,
                         reference,
                         &errors};
    ct_kernel_f64 f64 = {2,
                         {(double[]){0.5, 1, 2, 3}, (double[]){1.5}},
                         {CT_DIMS(WIDTH), CT_SCALAR},
                         CT_DIMS(WIDTH),
                         forward_double,
                         backward_double,
                         reference,
                         &errors};
    return dtype == CT_F32 ? ct_gradcheck_f32(&f32, ct_gradcheck_defaults(), NULL)
                           : ct_gradcheck_f64(&f64, ct_gradcheck_defaults(), NULL);
}

static void kernels_on_raw_buffers(void **state) {
    for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
        ct_assert_ok(check_kernel(dtype, (Errors){1, 1}, NULL));
        ct_assert_ok(check_kernel(dtype, (Errors){1, 1}, sine_reference));
        assert_refuses(check_kernel(dtype, (Errors){1, 1.01}, NULL), CT_ERR_AUTOGRAD, "by input 1 at []");
        assert_refuses(check_kernel(dtype, (Errors){1, 1.01}, sine_reference), CT_ERR_AUTOGRAD,
                       "but the reference gives");
        assert_refuses(check_kernel(dtype, (Errors){1.01, 1}, sine_reference), CT_ERR_AUTOGRAD,
                       "the forward differs");
    }
    assert_refuses(ct_gradcheck_f32(&(ct_kernel_f32){0}, ct_gradcheck_defaults(), NULL), CT_ERR_ARGUMENT,
                   "needs a forward");
}

TEST_MAIN(TEST(a_rule_that_is_one_percent_off_fails), TEST(one_wrong_element_is_named),
          TEST(a_kink_is_not_a_wrong_rule), TEST(hard_functions_with_right_rules_pass),
          TEST(missing_and_nan_gradients_fail), TEST(the_second_order_is_checked_on_request),
          TEST(a_check_leaves_no_trace), TEST(kernels_on_raw_buffers))
