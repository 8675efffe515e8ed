/* Runs each row of the op table as a test. */
#include "ops/table.h"
#include "support.h"

#include <dirent.h>

typedef struct {
    ct_dims shapes[MOST_INPUTS]; /* a row that does not broadcast gets the first for all */
    int dim;
    Arrangement arrangement; /* of the first input; the others take the ones after it */
    bool expanded;           /* each input's first dim repeats one slice */
} Case;

#define SAME(...)                       \
    {                                   \
        {__VA_ARGS__}, {__VA_ARGS__}, { \
            __VA_ARGS__                 \
        }                               \
    }

static const Case small_cases[] = {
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
static const Case large_cases[] = {
    {SAME(2, {1151, 37}), 1},
    {SAME(3, {19, 70, 33}), 0, TRANSPOSED},
    {{{3, {3, 67, 41}}, {1, {41}}, {2, {67, 1}}}, 1, REVERSED},
    {SAME(2, {5003, 1}), 0},
};

enum { MOST_COMPARED = 150 };

typedef struct {
    const OpRow *row;
    const Case *setup;
    ct_dtype dtype;
} Trial;

static int arity(const Trial *trial) {
    return (int)strlen(trial->row->inputs);
}

static void fail_trial(const Trial *trial, const char *what) {
    ct_dims shape = trial->setup->shapes[0];
    fail_msg("%s on %s, %d dims of [%d,%d,%d], dim %d, arrangement %d, %s kernels: %s", trial->row->source,
             ct_dtype_name(trial->dtype), shape.count, (int)shape.at[0], (int)shape.at[1], (int)shape.at[2],
             trial->setup->dim, trial->setup->arrangement, ct_cpu_kernels_in_use().instruction_set, what);
}

static void draw_inputs(const Trial *trial, ct_tensor *inputs) {
    const ct_dims *shapes = trial->setup->shapes, same[MOST_INPUTS] = {shapes[0], shapes[0], shapes[0]};
    make_inputs(trial->row, trial->row->broadcasts ? shapes : same, trial->setup->dim, trial->dtype, inputs);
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

static ct_tensor run_trial(const ct_tensor *inputs, void *context) {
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

static void check_values(const Trial *trial) {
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

static void check_gradients(const Trial *trial, int order, ct_check_mode mode) {
    CT_SCOPED;
    ct_tensor inputs[MOST_INPUTS];
    draw_inputs(trial, inputs);
    ct_gradcheck_options options = ct_gradcheck_defaults();
    options.order = order, options.mode = mode, options.directions = 1;
    ct_tensor result = run_trial(inputs, (void *)trial);
    bool has_slope = ct_dtype_is_float(ct_dtype_of(result)) && ct_item(ct_any(ct_isnan(result))) == 0;
    if (has_slope && ct_gradcheck(run_trial, (void *)trial, inputs, arity(trial), options, NULL))
        fail_trial(trial, ct_error());
    ct_error_clear();
}

/* All that a forward and backward pass shows, apart from values. */
typedef struct {
    char error[256];
    ct_dims shapes[1 + MOST_INPUTS], strides[1 + MOST_INPUTS];
    ct_dtype dtypes[1 + MOST_INPUTS];
    size_t peak_bytes;
} Outline;

static void trace_outline(const Trial *trial, ct_device device, Outline *outline) {
    CT_SCOPED;
    ct_assert_ok(ct_set_device(device));
    ct_tensor seen[1 + MOST_INPUTS] = {0}, *inputs = seen + 1;
    draw_inputs(trial, inputs);
    for (int i = 0; i < arity(trial); i++)
        inputs[i] = ct_dtype_is_float(ct_dtype_of(inputs[i])) ? ct_variable(inputs[i]) : inputs[i];
    ct_reset_peak_memory(device);
    size_t before = ct_memory_of(device).live_bytes;
    seen[0] = run_trial(inputs, (void *)trial);
    if (seen[0] && ct_is_tracked(seen[0]))
        ct_assert_ok(ct_backward(ct_sum(seen[0])));
    *outline = (Outline){.peak_bytes = ct_memory_of(device).peak_bytes - before};
    snprintf(outline->error, sizeof outline->error, "%d %s", ct_error_code(), ct_error());
    for (int i = 0; seen[0] && i <= arity(trial); i++) {
        ct_tensor t =
            i > 0 && ct_is_variable(seen[i]) && ct_grad(seen[i]) != CT_NONE ? ct_grad(seen[i]) : seen[i];
        outline->shapes[i] = ct_shape(t), outline->strides[i] = ct_strides(t),
        outline->dtypes[i] = ct_dtype_of(t);
        assert_true(ct_device_of(t) == device &&
                    (i == 0 || (has_shape(t, ct_shape(seen[i])) && ct_dtype_of(t) == ct_dtype_of(seen[i]))));
    }
    ct_error_clear();
    ct_assert_ok(ct_set_device(CT_CPU));
}

static void check_meta(const Trial *trial) {
    Outline real, dry;
    trace_outline(trial, CT_CPU, &real);
    trace_outline(trial, CT_META, &dry);
    bool same = strcmp(real.error, dry.error) == 0 && real.peak_bytes == dry.peak_bytes;
    for (int i = 0; i <= MOST_INPUTS; i++)
        same &= real.dtypes[i] == dry.dtypes[i] && real.shapes[i].count == dry.shapes[i].count &&
                !memcmp(real.shapes[i].at, dry.shapes[i].at, sizeof real.shapes[i].at) &&
                !memcmp(real.strides[i].at, dry.strides[i].at, sizeof real.strides[i].at);
    if (!same)
        fail_trial(trial, "the meta device differs from the CPU");
}

static void check_refusal(const Trial *trial) {
    CT_SCOPED;
    ct_tensor inputs[MOST_INPUTS];
    draw_inputs(trial, inputs);
    if (run_trial(inputs, (void *)trial) || ct_error_code() != CT_ERR_DTYPE)
        fail_trial(trial, "it should refuse the dtype");
    ct_error_clear();
}

/* A bad handle in any place is an error, and the first cause is kept. */
static void check_handles(const Trial *trial) {
    ct_tensor stale = ct_float(1), inputs[MOST_INPUTS];
    ct_release(stale);
    const ct_tensor bad[] = {NULL, stale};
    for (int i = 0; i < arity(trial) * LENGTH(bad); i++) {
        CT_SCOPED;
        draw_inputs(trial, inputs);
        inputs[i / LENGTH(bad)] = bad[i % LENGTH(bad)];
        if (trial->row->call(inputs, 0) || !ct_error_code())
            fail_trial(trial, "it accepted a bad handle");
        ct_error_clear();
    }
}

static void test_row(void **state) {
    const OpRow *row = *state;
    for (ct_dtype dtype = CT_BOOL; dtype <= CT_F64; dtype++) {
        if (!row_takes(row, dtype) && row->takes != TAKES_FLOATS)
            check_refusal(&(Trial){row, small_cases, dtype});
        for (int i = 0; row_takes(row, dtype) && i < LENGTH(small_cases); i++) {
            Trial trial = {row, &small_cases[i], dtype};
            check_values(&trial);
            check_meta(&trial);
            if (dtype == CT_F64 || (ct_dtype_is_float(dtype) && i < 2))
                check_gradients(&trial, dtype == CT_F64 ? 2 : 1, CT_CHECK_FULL);
        }
    }
    static const ct_dtype large_dtypes[] = {CT_F32, CT_F64, CT_BF16, CT_I16, CT_U8};
    for (int i = 0; i < LENGTH(large_cases); i++) {
        for (int j = 0; j < LENGTH(large_dtypes); j++)
            if (row_takes(row, large_dtypes[j]) && (j == 0 || j == i + 1))
                check_values(&(Trial){row, &large_cases[i], large_dtypes[j]});
        if (row_takes(row, CT_F64) && i == 2)
            check_gradients(&(Trial){row, &large_cases[i], CT_F64}, 1, CT_CHECK_DIRECTIONS);
    }
    check_handles(&(Trial){row, small_cases, row_takes(row, CT_F32) ? CT_F32 : CT_I32});
    for (int set = 0; row_takes(row, CT_F32) && use_instruction_set(&set); set++)
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++)
            check_gradients(&(Trial){row, small_cases, dtype}, 1, CT_CHECK_FULL);
}

static bool has_row(const char *name) {
    char call[80];
    snprintf(call, sizeof call, "ct_%s(", name);
    for (int i = 0; op_row(i); i++)
        if (strstr(op_row(i)->source, call) || strcmp(op_row(i)->name, name) == 0)
            return true;
    return false;
}

static bool is_listed(const char *list, const char *word) {
    char padded[300];
    snprintf(padded, sizeof padded, " %s ", word);
    return strstr(list, padded) != NULL;
}

/* Their results have no fixed reference, or they make no new values. Other test programs cover them. */
static const char headers_without_ops[] = " archive.h autograd.h dlpack.h io.h model.h random.h scope.h ";
static const char not_ops[] = " empty empty_like float from_data int wrap ";
/* Pointwise rows that only the rows for tril, max and digamma can reach. */
static const char inner_rows[] = " gate wins polygamma ";

static int check_header(const char *name) {
    char text[512], op[64];
    snprintf(text, sizeof text, "%s/%s", PUBLIC_HEADERS, name);
    FILE *header = fopen(text, "r");
    assert_non_null(header);
    int ops = 0;
    while (fgets(text, sizeof text, header))
        if (sscanf(text, "ct_tensor ct_%63[a-z0-9_]", op) == 1 && ++ops && !is_listed(not_ops, op) &&
            !has_row(op))
            fail_msg("ct_%s, in %s, has no row in the op table", op, name);
    fclose(header);
    return ops;
}

static void every_op_has_a_row(void **state) {
    DIR *folder = opendir(PUBLIC_HEADERS);
    assert_non_null(folder);
    int ops = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && !is_listed(headers_without_ops, entry->d_name))
            ops += check_header(entry->d_name);
    closedir(folder);
    assert_true(ops > 100);

    static const char *const pointwise_rows[] = {
#define POINTWISE(name, ...) #name,
#include "kernels/pointwise.def"
    };
    for (int i = 0; i < LENGTH(pointwise_rows); i++)
        if (!is_listed(inner_rows, pointwise_rows[i]) && !has_row(pointwise_rows[i]))
            fail_msg("the pointwise row %s has no row in the op table", pointwise_rows[i]);
}

/* usage: test_ops [PART PARTS | NAME] */
int main(int argc, char **argv) {
    long part = argc == 3 ? strtol(argv[1], NULL, 10) : 0, parts = argc == 3 ? strtol(argv[2], NULL, 10) : 1;
    static struct CMUnitTest tests[1024] = {TEST(every_op_has_a_row)};
    size_t count = 1;
    for (int i = (int)part; op_row(i); i += (int)parts)
        if (argc != 2 || strcmp(argv[1], op_row(i)->name) == 0)
            tests[count++] =
                (struct CMUnitTest){op_row(i)->name, test_row, begin_test, end_test, (void *)op_row(i)};
    return _cmocka_run_group_tests("ops", tests, count, NULL, NULL);
}
