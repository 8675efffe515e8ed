/* Times one step of each workload, and prints "NAME microseconds". */
#include "answers.h"
#include "step.h"
#include "timing.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: workloads [--compiled] [--device cpu|cuda] [--check FOLDER | --memory | --profile | --start | "
    "--turns] "
    "[NAME...]\n"
    "NAME is a workload of workloads.py; see its --help. In place of the microseconds of a step:\n"
    "  --check    compares the loss, the gradients and the loss curve with FOLDER/NAME.safetensors, from\n"
    "             `workloads.py export`\n"
    "  --memory   prints the most bytes that tensors take in a step\n"
    "  --profile  prints the time by op in 100 steps, and writes NAME.json for Perfetto\n"
    "  --start    prints the microseconds of each step that records, and of the next, which compiles\n"
    "  --turns    prints a step's time over an eager step's, from short turns, which drift affects alike\n";

enum { PROFILED_STEPS = 100 };

static bool compiles;

static void step(void *stepper) {
    ct_release(take_step(stepper));
}

static _Noreturn void give_up(const char *reason, const char *detail) {
    fprintf(stderr, "error: %s%s\n%s", reason, detail, usage);
    exit(EXIT_FAILURE);
}

static void show_time(Stepper *stepper, const char *name) {
    const double microseconds = median_microseconds(step, stepper, 0.15);
    const ct_compiled_report report = ct_report_compiled(stepper->compiled);
    if (compiles && report.how != CT_RAN_FUSED)
        give_up("the step was not fused: ", report.reason);
    printf("%s %.1f\n", name, microseconds);
}

static void show_turns(Stepper *stepper, const char *name) {
    Stepper eager = {stepper->workload, stepper->optimizer};
    printf("%s %.3f\n", name, median_ratio(step, stepper, &eager));
}

static void show_memory(Stepper *stepper, const char *name) {
    ct_reset_peak_memory(ct_current_device());
    for (int i = 0; i < 3; i++)
        step(stepper);
    printf("%s %zu\n", name, ct_memory_of(ct_current_device()).peak_bytes);
}

static void show_profile(Stepper *stepper, const char *name) {
    for (int i = 0; i < 3; i++)
        step(stepper);
    for (int i = ct_profile_start() ? PROFILED_STEPS : 0; i < PROFILED_STEPS; i++)
        step(stepper);
    ct_profile *profile = ct_profile_stop();
    char path[256];
    snprintf(path, sizeof path, "%s.json", name);
    printf("%s\n", name);
    if (ct_profile_print(stdout, profile) || ct_profile_save(path, profile))
        give_up(ct_error(), "");
    ct_profile_free(profile);
}

static void show_start(Stepper *stepper, const char *name) {
    printf("%s", name);
    do {
        const double start = seconds_now();
        step(stepper);
        printf(" %.0f", ct_synchronize(ct_current_device()) ? 0 : (seconds_now() - start) * 1e6);
    } while (ct_report_compiled(stepper->compiled).how == CT_RAN_RECORDING);
    putchar('\n');
}

static void (*show)(Stepper *stepper, const char *name) = show_time;

static void measure(const Workload *workload, const char *name) {
    ct_adamw_options options = ct_adamw_defaults();
    options.learning_rate = 1e-4;
    Stepper stepper;
    stepper_start(&stepper, workload, workload->trains ? ct_adamw(workload->model, options) : NULL, compiles);
    show(&stepper, name);
    stepper_end(&stepper);
    if (ct_error_code() != CT_OK)
        give_up(ct_error(), "");
}

static void check(const Workload *workload, const char *name, const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.safetensors", folder, name);
    if (!matches_answers(workload, path, compiles)) {
        fprintf(stderr, "error: %s: %s\n", name, ct_error());
        exit(EXIT_FAILURE);
    }
    printf("%s matches\n", name);
}

/* answers is NULL for a timing. */
static void run_workload(const char *name, const char *answers) {
    CT_SCOPED;
    Workload workload;
    if (!workload_start(&workload, name))
        give_up("no such workload: ", name);
    if (answers)
        check(&workload, name, answers);
    else
        measure(&workload, name);
    fflush(stdout);
    ct_model_free(workload.model);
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
            compiles = true;
        else if (strcmp(argv[next], "--device") == 0 && next + 1 < argc)
            use_device(argv[++next]);
        else if (strcmp(argv[next], "--memory") == 0)
            show = show_memory;
        else if (strcmp(argv[next], "--profile") == 0)
            show = show_profile;
        else if (strcmp(argv[next], "--start") == 0)
            show = show_start;
        else if (strcmp(argv[next], "--turns") == 0)
            show = show_turns;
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
