#include "io/decimal.h"
#include "io/text.h"
#include "nn/state.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PREFIX "metrics."

typedef struct {
    char *name;
    double *steps, *values;
    int64_t count, capacity;
} Series;

struct ct_metrics {
    Series *series;
    int count;
};

ct_metrics *ct_metrics_new(void) {
    return check_memory("metrics_new", calloc(1, sizeof(ct_metrics)));
}

static void clear(ct_metrics *metrics) {
    for (int i = 0; i < metrics->count; i++) {
        free(metrics->series[i].name);
        free(metrics->series[i].steps);
        free(metrics->series[i].values);
    }
    free(metrics->series);
}

void ct_metrics_free(ct_metrics *metrics) {
    if (metrics)
        clear(metrics);
    free(metrics);
}

static Series *series_for(ct_metrics *metrics, const char *name) {
    for (int i = 0; i < metrics->count; i++)
        if (strcmp(metrics->series[i].name, name) == 0)
            return &metrics->series[i];
    if (!is_utf8(name)) {
        ct_set_error(CT_ERR_ARGUMENT, "metrics_add: the name \"%s\" is not UTF-8", name);
        return NULL;
    }
    Series *larger = realloc(metrics->series, ((size_t)metrics->count + 1) * sizeof *larger);
    metrics->series = larger ? larger : metrics->series;
    char *copy = check_memory("metrics_add", larger ? strdup(name) : NULL);
    if (!copy)
        return NULL;
    larger[metrics->count] = (Series){copy};
    return &larger[metrics->count++];
}

static bool grow(double **array, int64_t capacity) {
    double *larger = check_memory("metrics_add", realloc(*array, (size_t)capacity * sizeof *larger));
    *array = larger ? larger : *array;
    return larger != NULL;
}

static ct_status add(ct_metrics *metrics, const char *name, double step, double value) {
    if (!(step >= 0 && step <= 0x1p53))
        return ct_set_error(CT_ERR_ARGUMENT, "metrics_add: step %.0f of \"%s\" is out of range", step, name);
    Series *s = series_for(metrics, name);
    if (!s)
        return ct_error_code();
    if (s->count > 0 && step <= s->steps[s->count - 1])
        return ct_set_error(CT_ERR_ARGUMENT, "metrics_add: step %.0f of \"%s\" is not after its last", step,
                            name);
    if (s->count == s->capacity) {
        if (!grow(&s->steps, 2 * s->capacity + 64) || !grow(&s->values, 2 * s->capacity + 64))
            return ct_error_code();
        s->capacity = 2 * s->capacity + 64;
    }
    s->steps[s->count] = step, s->values[s->count++] = value;
    return CT_OK;
}

ct_status ct_metrics_add(ct_metrics *metrics, const char *name, int64_t step, double value) {
    if (!check_object("metrics_add", metrics, "metrics") || !check_object("metrics_add", name, "name"))
        return ct_error_code();
    return add(metrics, name, (double)step, value);
}

/* Merges the series by step. next has a place in each. */
static void write_rows(FILE *out, const ct_metrics *metrics, int64_t *next) {
    for (;;) {
        double step = HUGE_VAL;
        for (int i = 0; i < metrics->count; i++)
            step = next[i] < metrics->series[i].count ? fmin(step, metrics->series[i].steps[next[i]]) : step;
        if (isinf(step))
            return;
        fprintf(out, "%" PRId64, (int64_t)step);
        for (int i = 0; i < metrics->count; i++) {
            const Series *s = &metrics->series[i];
            fprintf(out, ",%s",
                    next[i] < s->count && s->steps[next[i]] == step ? number_text(s->values[next[i]++]).text
                                                                    : "");
        }
        fputc('\n', out);
    }
}

ct_status ct_metrics_save_csv(const ct_metrics *metrics, const char *path) {
    const char *function = "metrics_save_csv";
    int64_t *next = check_object(function, metrics, "metrics")
                        ? check_memory(function, calloc((size_t)metrics->count + 1, sizeof *next))
                        : NULL;
    if (!next)
        return ct_error_code();
    File file;
    bool ok = file_create(&file, function, path);
    if (ok) {
        fputs("step", file.stream);
        for (int i = 0; i < metrics->count; i++) {
            fputc(',', file.stream);
            csv_fwrite(file.stream, metrics->series[i].name, strlen(metrics->series[i].name));
        }
        fputc('\n', file.stream);
        write_rows(file.stream, metrics, next);
    }
    free(next);
    return file_finish(&file, ok);
}

ct_status ct_metrics_save_svg(const ct_metrics *metrics, const char *path, const char *pattern) {
    const char *function = "metrics_save_svg";
    ct_series *shown =
        check_object(function, metrics, "metrics") && check_object(function, pattern, "pattern")
            ? check_memory(function, calloc((size_t)metrics->count + 1, sizeof *shown))
            : NULL;
    if (!shown)
        return ct_error_code();
    int count = 0;
    for (const Series *s = metrics->series; s < metrics->series + metrics->count; s++)
        if (name_matches(pattern, s->name))
            shown[count++] = (ct_series){s->name, s->steps, s->values, s->count, s->count == 1};
    ct_status status = count ? ct_save_plot(path, shown, count, "step", NULL)
                             : ct_set_error(CT_ERR_ARGUMENT, "%s: no name matches \"%s\"", function, pattern);
    free(shown);
    return status;
}

static bool read_series(State *state, const char *name, ct_metrics *into) {
    CT_SCOPED;
    ct_tensor table = state_claim(state, name);
    if (table && (ct_shape(table).count != 2 || ct_size(table, 0) != 2)) {
        state_misfit(state, MISSHAPEN, "%s is %s, not [2, steps]", name, SHAPE_STRING(table));
        return true;
    }
    const double *numbers = ct_data(ct_contiguous(ct_cast(ct_to(table, CT_CPU), CT_F64)));
    bool ok = numbers != NULL;
    for (int64_t i = 0, count = ct_size(table, 1); ok && i < count; i++)
        ok = add(into, name + strlen(PREFIX), numbers[i], numbers[count + i]) == CT_OK;
    return ok;
}

void describe_metrics(State *state, ct_metrics *metrics) {
    for (const Series *s = metrics->series; state->pass == SAVING && s < metrics->series + metrics->count;
         s++) {
        CT_SCOPED;
        ct_tensor rows[] = {ct_wrap(s->steps, CT_DIMS(s->count), CT_F64, ct_wrap_defaults()),
                            ct_wrap(s->values, CT_DIMS(s->count), CT_F64, ct_wrap_defaults())};
        state_tensor(state, (Name){PREFIX, s->name}, ct_stack(rows, 2, 0));
    }
    ct_metrics read = {0};
    for (int i = 0; state->pass != SAVING && !state->failed && i < ct_archive_count(state->file); i++)
        if (strncmp(ct_archive_name(state->file, i), PREFIX, strlen(PREFIX)) == 0)
            state->failed |= !read_series(state, ct_archive_name(state->file, i), &read);
    bool replaces = state->pass == LOADING && !state->failed;
    clear(replaces ? metrics : &read);
    if (replaces)
        *metrics = read;
}
