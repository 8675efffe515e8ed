#include "trial.h"

#define SAME(...)                       \
    {                                   \
        {__VA_ARGS__}, {__VA_ARGS__}, { \
            __VA_ARGS__                 \
        }                               \
    }

const Case small_cases[] = {
    {SAME(2, {3, 5}), -1},
    {SAME(3, {2, 3, 4}), 1, TRANSPOSED},
    {SAME(2, {4, 3}), 0, REVERSED},
    {SAME(1, {7}), 0, SPACED},
    {SAME(2, {3, 4}), 0, ROW_MAJOR, true},
    {{{3, {2, 1, 3}}, {2, {4, 1}}, {1, {3}}}, 1},
    {{{0}, {2, {2, 3}}, {0}}, 0},
    {SAME(0), -1},
    {SAME(2, {0, 3}), 0},
    {SAME(2, {0, 3}), 1},
    {SAME(2, {2, 0}), 0},
    {SAME(1, {1}), 0},
};

/* Past the sizes of a vector, a tile and a task. */
const Case large_cases[] = {
    {SAME(2, {1151, 37}), 1},
    {SAME(3, {19, 70, 33}), 0, TRANSPOSED},
    {{{3, {3, 67, 41}}, {1, {41}}, {2, {67, 1}}}, 1, REVERSED},
    {SAME(2, {5003, 1}), 0},
};

enum { MOST_COMPARED = 150 };

int arity(const Trial *trial) {
    return (int)strlen(trial->row->inputs);
}

void fail_trial(const Trial *trial, const char *what) {
    ct_dims shape = trial->setup->shapes[0];
    fail_msg("%s on %s, %d dims of [%d,%d,%d], dim %d, arrangement %d, %s kernels: %s", trial->row->source,
             ct_dtype_name(trial->dtype), shape.count, (int)shape.at[0], (int)shape.at[1], (int)shape.at[2],
             trial->setup->dim, trial->setup->arrangement, ct_cpu_kernels_in_use().instruction_set, what);
}

void draw_inputs(const Trial *trial, ct_tensor *inputs) {
    const ct_dims *shapes = trial->setup->shapes, same[MOST_INPUTS] = {shapes[0], shapes[0], shapes[0]};
    /* Drawing them on a GPU would only make the stand-in slow. */
    ct_device device = ct_current_device();
    ct_assert_ok(ct_set_device(device == CT_META ? CT_META : CT_CPU));
    make_inputs(trial->row, trial->row->broadcasts ? shapes : same, trial->setup->dim, trial->dtype, inputs);
    ct_assert_ok(ct_set_device(device));
    for (int i = 0; i < arity(trial); i++)
        ct_assert_ok(ct_rebind(inputs[i], ct_to(inputs[i], device)));
}

static void arrange(const Trial *trial, const ct_tensor *inputs, ct_tensor *views) {
    const Case *setup = trial->setup;
    for (int i = 0; i < arity(trial); i++) {
        views[i] =
            arranged(inputs[i], setup->arrangement ? (setup->arrangement + i) % ARRANGEMENTS : ROW_MAJOR);
        if (setup->expanded)
            views[i] = ct_expand(ct_narrow(views[i], 0, 0, 1), ct_shape(views[i]));
    }
}

ct_tensor run_trial(const ct_tensor *inputs, void *context) {
    const Trial *trial = context;
    ct_tensor views[MOST_INPUTS];
    arrange(trial, inputs, views);
    return trial->row->call(views, trial->setup->dim);
}

static Real epsilon_of(ct_dtype dtype) {
    return dtype == CT_F64    ? 0x1p-52L
           : dtype == CT_F32  ? 0x1p-23L
           : dtype == CT_F16  ? 0x1p-10L
           : dtype == CT_BF16 ? 0x1p-7L
                              : 0;
}

/* One rounding of the result, and a few in the compute type at the size of the inputs, which is near 1. */
static bool is_accurate(Real actual, Real expected, ct_dtype dtype, int64_t terms) {
    Real working = epsilon_of(dtype == CT_F16 || dtype == CT_BF16 ? CT_F32 : dtype);
    Real allowed =
        epsilon_of(dtype) * fabsl(expected) / 2 + working * (8 * fabsl(expected) + 4 * sqrtl((Real)terms));
    if (dtype == CT_F16 && fabsl(expected) > 65520)
        return actual == copysignl(HUGE_VALL, expected);
    return actual == expected || (isnan(actual) && isnan(expected)) || fabsl(actual - expected) <= allowed;
}

static void compare_values(const Trial *trial, const Array *inputs, ct_dims shape, ct_tensor result) {
    if (!result)
        fail_trial(trial, ct_error());
    if (!has_shape(result, shape) || ct_dtype_of(result) != row_gives(trial->row, trial->dtype))
        fail_trial(trial, "the result has the wrong shape or dtype");
    Array actual = array_of(result);
    int64_t count = count_of(shape), terms = 1;
    if (!trial->row->broadcasts && count > 0)
        terms = (int64_t)fmax((double)count_of(inputs[0].shape) / (double)count,
                              (double)size_at(inputs[0].shape, -1));
    /* Each element meets up to nine taps of a window. */
    terms *= strchr(trial->row->inputs, 'K') ? 9 : 1;
    /* A large result is sampled, from its end, where the partial tiles are. */
    for (int64_t position = count - 1; position >= 0;
         position -= 1 + (count - position > 20 ? count / MOST_COMPARED : 0)) {
        Real expected =
            wrapped(trial->row->element(inputs, trial->setup->dim, index_of(shape, position)), actual.dtype);
        if (!is_accurate(actual.values[position], expected, actual.dtype, terms)) {
            char text[128];
            snprintf(text, sizeof text, "element %lld is %.17Lg, not %.17Lg", (long long)position,
                     actual.values[position], expected);
            fail_trial(trial, text);
        }
    }
    free(actual.values);
}

void check_values(const Trial *trial) {
    CT_SCOPED;
    ct_tensor inputs[MOST_INPUTS], views[MOST_INPUTS];
    Array arrays[MOST_INPUTS] = {0};
    draw_inputs(trial, inputs);
    arrange(trial, inputs, views);
    for (int i = 0; i < arity(trial); i++)
        arrays[i] = array_of(views[i]);
    ct_dims shape = trial->row->shape(arrays, trial->setup->dim);
    for (int set = 0; use_instruction_set(&set); set++) {
        ct_tensor result = trial->row->call(views, trial->setup->dim);
        if (shape.count >= 0)
            compare_values(trial, arrays, shape, result);
        else if (result || (ct_error_code() != CT_ERR_SHAPE && ct_error_code() != CT_ERR_INDEX))
            fail_trial(trial, "it should fail on its shape");
        ct_error_clear();
    }
    for (int i = 0; i < arity(trial); i++)
        free(arrays[i].values);
}

void check_large_values(const OpRow *row) {
    static const ct_dtype dtypes[] = {CT_F32, CT_F64, CT_BF16, CT_I16, CT_U8};
    for (int i = 0; i < LARGE_CASES; i++)
        for (int j = 0; j < LENGTH(dtypes); j++)
            if (row_takes(row, dtypes[j]) && (j == 0 || j == i + 1))
                check_values(&(Trial){row, &large_cases[i], dtypes[j]});
}

int run_rows(int argc, char **argv, const struct CMUnitTest *first, CMUnitTestFunction test) {
    long part = argc == 3 ? strtol(argv[1], NULL, 10) : 0, parts = argc == 3 ? strtol(argv[2], NULL, 10) : 1;
    static struct CMUnitTest tests[1024];
    size_t count = 0;
    if (first)
        tests[count++] = *first;
    for (int i = 0; op_row(i); i++)
        if (i % parts == part && (argc != 2 || strcmp(argv[1], op_row(i)->name) == 0))
            tests[count++] =
                (struct CMUnitTest){op_row(i)->name, test, begin_test, end_test, (void *)op_row(i)};
    if (count == (first != NULL)) {
        print_error("no row of the op table was chosen\n");
        return EXIT_FAILURE;
    }
    return _cmocka_run_group_tests("ops", tests, count, NULL, NULL);
}
