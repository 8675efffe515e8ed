#include "answers.h"

/* The peers keep a layer's weight as [in, out]. */
static ct_tensor exported(const Workload *workload, const ct_archive *answers, char kind, int index) {
    char name[16];
    snprintf(name, sizeof name, "%c%d", kind, index);
    ct_tensor t = ct_archive_get(answers, name);
    return kind != 'd' && index < 2 * workload->layer_count ? ct_transpose(t, 0, -1) : t;
}

static bool matches(ct_tensor actual, ct_tensor expected, const char *what) {
    double relative = ct_dtype_of(expected) == CT_F64 ? 1e-10 : 1e-4;
    ct_mismatch worst;
    if (ct_allclose(actual, expected,
                    (ct_tolerance){relative, relative * ct_item(ct_max(ct_abs(expected))) / 10, false},
                    &worst))
        return true;
    if (worst.count > 0)
        ct_set_error(CT_ERR_ARITHMETIC, "%s differs from PyTorch's: %s", what, worst.text);
    return false;
}

bool matches_answers(const Workload *workload, const char *path) {
    CT_SCOPED;
    ct_archive *answers = ct_load_safetensors(path);
    int count = ct_model_count(workload->model);
    bool ok = answers != NULL;
    for (int i = 0; ok && i < count; i++)
        ok = ct_assign(ct_model_parameter(workload->model, i), exported(workload, answers, 'p', i)) == CT_OK;
    for (int i = 0; ok && i < MOST_DATA && workload->data[i]; i++)
        ok = ct_assign(workload->data[i], exported(workload, answers, 'd', i)) == CT_OK;
    ct_tensor loss = ok ? workload->loss(workload) : NULL;
    ok = ok && ct_backward(loss) == CT_OK && matches(loss, ct_archive_get(answers, "loss"), "the loss");
    for (int i = 0; ok && i < count; i++)
        ok = matches(ct_grad(ct_model_parameter(workload->model, i)), exported(workload, answers, 'g', i),
                     "a gradient");
    ct_archive_free(answers);
    return ok;
}
