/* A cmocka suite for a hand-written layer norm. Its last test shows the report for a planted bug. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cotan/cmocka.h>
#include <math.h>

enum { X, GAIN, ROWS = 3, WIDTH = 8 };
#define EPSILON 1e-5F

/* Returns one over the deviation. */
static float standardize(const float *x, float *z) {
    float mean = 0, variance = 0;
    for (int i = 0; i < WIDTH; i++)
        mean += x[i] / WIDTH;
    for (int i = 0; i < WIDTH; i++)
        variance += (x[i] - mean) * (x[i] - mean) / WIDTH;
    const float scale = 1 / sqrtf(variance + EPSILON);
    for (int i = 0; i < WIDTH; i++)
        z[i] = (x[i] - mean) * scale;
    return scale;
}

static void forward(const float *const *inputs, float *y, void *context) {
    for (int first = 0; first < ROWS * WIDTH; first += WIDTH) {
        standardize(inputs[X] + first, y + first);
        for (int i = 0; i < WIDTH; i++)
            y[first + i] *= inputs[GAIN][i];
    }
}

/* With the bug, it forgets that the deviation depends on x. */
static void backward(const float *const *inputs, const float *by_y, float *const *grads, void *context) {
    const bool has_bug = *(const bool *)context;
    for (int first = 0; first < ROWS * WIDTH; first += WIDTH) {
        float z[WIDTH], by_z[WIDTH], mean = 0, along = 0;
        const float scale = standardize(inputs[X] + first, z);
        for (int i = 0; i < WIDTH; i++) {
            grads[GAIN][i] += by_y[first + i] * z[i];
            by_z[i] = by_y[first + i] * inputs[GAIN][i];
            mean += by_z[i] / WIDTH, along += by_z[i] * z[i] / WIDTH;
        }
        for (int i = 0; i < WIDTH; i++)
            grads[X][first + i] = (by_z[i] - mean - (has_bug ? 0 : z[i] * along)) * scale;
    }
}

static ct_tensor reference(const ct_tensor *inputs, void *context) {
    return ct_layer_norm(inputs[X], CT_DIMS(WIDTH), inputs[GAIN], CT_NONE, (double)EPSILON);
}

static ct_status check_kernel(bool has_bug, ct_function *against) {
    CT_SCOPED;
    ct_seed(0);
    const float *x = ct_data(ct_randn(CT_DIMS(ROWS, WIDTH), CT_F32)),
                *gain = ct_data(ct_randn(CT_DIMS(WIDTH), CT_F32));
    const ct_kernel_f32 kernel = {
        2,       {x, gain}, {CT_DIMS(ROWS, WIDTH), CT_DIMS(WIDTH)}, CT_DIMS(ROWS, WIDTH), forward, backward,
        against, &has_bug};
    return ct_gradcheck_f32(&kernel, ct_gradcheck_defaults(), NULL);
}

static void it_agrees_with_finite_differences(void **state) {
    ct_assert_ok(check_kernel(false, NULL));
}

static void it_agrees_with_cotans_layer_norm(void **state) {
    ct_assert_ok(check_kernel(false, reference));
}

static void a_planted_bug_is_found(void **state) {
    assert_int_equal(check_kernel(true, NULL), CT_ERR_AUTOGRAD);
    puts(ct_error());
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_finite_differences),
                                       cmocka_unit_test(it_agrees_with_cotans_layer_norm),
                                       cmocka_unit_test(a_planted_bug_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
