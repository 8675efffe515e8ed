/* Times one step of each workload, and prints "NAME microseconds". */
#include "answers.h"
#include "timing.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: workloads [--compiled] [--device cpu|cuda] [--check FOLDER | --memory] [NAME...]\n"
    "NAME is a workload of workloads.py; see its --help. --check compares the loss, the gradients and the\n"
    "loss curve with FOLDER/NAME.safetensors, from `workloads.py export`, instead of timing. --memory "
    "prints\n"
    "the most bytes that tensors take in a step.\n";

typedef struct {
    Workload workload;
    ct_optimizer *optimizer;
} Run;

static void step(void *context) {
    const Run *run = context;
    CT_SCOPED;
    if (run->workload.infers) {
        ct_set_grad_enabled(false);
        run->workload.loss(&run->workload);
        return;
    }
    if (ct_backward(run->workload.loss(&run->workload)) ||
        (run->optimizer && ct_optimizer_step(run->optimizer)))
        return;
    for (int i = 0; !run->optimizer && i < ct_model_count(run->workload.model); i++)
        ct_zero_grad(ct_model_parameter(run->workload.model, i));
}

static _Noreturn void give_up(const char *reason, const char *detail) {
    fprintf(stderr, "error: %s%s\n%s", reason, detail, usage);
    exit(EXIT_FAILURE);
}

static bool shows_memory;

static void measure(Run *run, const char *name) {
    ct_adamw_options options = ct_adamw_defaults();
    options.learning_rate = 1e-4;
    if (run->workload.trains)
        run->optimizer = ct_adamw(run->workload.model, options);
    if (shows_memory) {
        ct_reset_peak_memory(ct_current_device());
        step(run);
    }
    printf("%s %.1f\n", name,
           shows_memory ? (double)ct_memory_of(ct_current_device()).peak_bytes
                        : median_microseconds(step, run, 0.15));
    ct_optimizer_free(run->optimizer);
}

static void check(const Workload *workload, const char *name, const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.safetensors", folder, name);
    if (!matches_answers(workload, path)) {
        fprintf(stderr, "error: %s: %s\n", name, ct_error());
        exit(EXIT_FAILURE);
    }
    printf("%s matches\n", name);
}

/* answers is NULL for a timing. */
static void run_workload(const char *name, const char *answers) {
    CT_SCOPED;
    Run run = {0};
    if (!workload_start(&run.workload, name))
        give_up("no such workload: ", name);
    if (answers)
        check(&run.workload, name, answers);
    else
        measure(&run, name);
    fflush(stdout);
    ct_model_free(run.workload.model);
}

static void use_device(const char *name) {
    if (ct_set_device(ct_device_named(name)))
        give_up(ct_error(), "");
}

int main(int argc, char **argv) {
    const char *answers = NULL;
    int next = 1;
    for (; next < argc && argv[next][0] == '-'; next++) {
        if (strcmp(argv[next], "--help") == 0)
            return fputs(usage, stdout) < 0;
        if (strcmp(argv[next], "--compiled") == 0)
            give_up("this version of cotan runs eagerly only", "");
        if (strcmp(argv[next], "--device") == 0 && next + 1 < argc)
            use_device(argv[++next]);
        else if (strcmp(argv[next], "--memory") == 0)
            shows_memory = true;
        else if (strcmp(argv[next], "--check") == 0 && next + 1 < argc)
            answers = argv[++next];
        else
            give_up("bad option: ", argv[next]);
    }
    for (int i = 0; next == argc && workload_name(i); i++)
        run_workload(workload_name(i), answers);
    for (; next < argc; next++)
        run_workload(argv[next], answers);
    return EXIT_SUCCESS;
}
