/* Runs each row of the op table as a test. */
#include "ops/trial.h"

#include <dirent.h>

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

typedef struct {
    const Trial *trial;
    ct_tensor inputs[MOST_INPUTS];
} Partial;

static ct_tensor by_first_input(const ct_tensor *x, void *context) {
    Partial *partial = context;
    partial->inputs[0] = *x;
    return run_trial(partial->inputs, (void *)partial->trial);
}

/* A Jacobian's rows come from one backward pass, unless it is to be differentiated again. */
static void check_jacobian(const Trial *trial) {
    CT_SCOPED;
    Partial partial = {trial};
    draw_inputs(trial, partial.inputs);
    ct_tensor x = partial.inputs[0], row_by_row = ct_jacobian(by_first_input, &partial, ct_variable(x));
    const ct_dtype result = row_by_row ? CT_F64 : ct_dtype_of(by_first_input(&x, &partial));
    if (ct_dtype_is_float(ct_dtype_of(x)) && ct_dtype_is_float(result) &&
        !ct_allclose(ct_jacobian(by_first_input, &partial, x), row_by_row, (ct_tolerance){1e-11, 1e-12, true},
                     NULL))
        fail_trial(trial, "its Jacobian differs from the one made row by row");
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
    check_large_values(row);
    for (int i = 0; row_takes(row, CT_F64) && i < 3; i++)
        check_jacobian(&(Trial){row, &small_cases[i], CT_F64});
    if (row_takes(row, CT_F64))
        check_gradients(&(Trial){row, &large_cases[2], CT_F64}, 1, CT_CHECK_DIRECTIONS);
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
static const char headers_without_ops[] = " archive.h autograd.h compile.h csv.h dlpack.h io.h layers.h "
                                          "loops.h model.h optimizer.h random.h scope.h transforms.h ";
static const char not_ops[] = " empty empty_like float from_data int wrap wrap_on ";
/* Pointwise rows that only the rows for tril, max, digamma, logsumexp and the norms can reach, and one that
 * is random.
 */
static const char inner_rows[] = " gate wins polygamma multiply_add shifted_exp dropout ";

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

int main(int argc, char **argv) {
    return run_rows(argc, argv, &(struct CMUnitTest)TEST(every_op_has_a_row), test_row);
}
