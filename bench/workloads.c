/* Times one step of each workload, and prints "NAME microseconds". */
#include "models.h"
#include "timing.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: workloads [--compiled] [--device cpu|cuda] [NAME...]\n"
    "NAME is a workload of workloads.py, or relu-BATCH-WIDTH-WIDTH... for the forward and\n"
    "backward pass of a ReLU classifier.\n";

typedef struct {
    Workload workload;
    ct_optimizer *optimizer;
} Run;

static void step(void *context) {
    const Run *run = context;
    CT_SCOPED;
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

static void measure(const char *name) {
    CT_SCOPED;
    Run run = {0};
    if (!workload_start(&run.workload, name))
        give_up("no such workload: ", name);
    ct_adamw_options options = ct_adamw_defaults();
    options.learning_rate = 1e-4;
    if (run.workload.trains)
        run.optimizer = ct_adamw(run.workload.model, options);
    printf("%s %.1f\n", name, median_microseconds(step, &run, 0.15));
    fflush(stdout);
    ct_optimizer_free(run.optimizer);
    ct_model_free(run.workload.model);
}

static void use_device(const char *name) {
    if (strcmp(name, "cpu") != 0 && strcmp(name, "cuda") != 0)
        give_up("no such device: ", name);
    if (ct_set_device(strcmp(name, "cpu") == 0 ? CT_CPU : CT_CUDA(0)))
        give_up(ct_error(), "");
}

int main(int argc, char **argv) {
    int next = 1;
    for (; next < argc && argv[next][0] == '-'; next++) {
        if (strcmp(argv[next], "--help") == 0)
            return fputs(usage, stdout) < 0;
        if (strcmp(argv[next], "--compiled") == 0)
            give_up("this version of cotan runs eagerly only", "");
        if (strcmp(argv[next], "--device") != 0 || next + 1 == argc)
            give_up("bad option: ", argv[next]);
        use_device(argv[++next]);
    }
    for (int i = 0; next == argc && workload_name(i); i++)
        measure(workload_name(i));
    for (; next < argc; next++)
        measure(argv[next]);
    return EXIT_SUCCESS;
}
