#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_OPTIONS = 32, DEVICE = MOST_OPTIONS, HELP };

void give_up(void) {
    fprintf(stderr, "error: %s\n", ct_error());
    exit(EXIT_FAILURE);
}

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void print_options(const Option *options) {
    printf("  --%-12s %s\n", "device", "cpu, cuda or cuda:N (default: cpu)");
    for (const Option *option = options; option->name; option++) {
        printf("  --%-12s %s", option->name, option->help);
        if (option->count)
            printf(" (default: %" PRId64 ")", *option->count);
        else if (option->real)
            printf(" (default: %g)", *option->real);
        else if (*option->text)
            printf(" (default: %s)", *option->text);
        putchar('\n');
    }
}

static void set(const Option *option, char *value) {
    char *end = value;
    errno = 0;
    if (option->text)
        *option->text = value;
    else if (option->count ? (*option->count = strtoll(value, &end, 10)) < 0
                           : !isfinite(*option->real = strtod(value, &end)))
        errno = ERANGE;
    if (!option->text && (errno || end == value || *end))
        FAIL("--%s takes a %s, not \"%s\"", option->name, option->count ? "whole number from 0" : "number",
             value);
}

void parse_options(int argc, char **argv, const char *about, const char *operand_name, const char **operand,
                   const Option *options) {
    struct option known[MOST_OPTIONS + 3] = {{"device", required_argument, NULL, DEVICE},
                                             {"help", no_argument, NULL, HELP}};
    for (int i = 0; i < MOST_OPTIONS && options[i].name; i++)
        known[2 + i] = (struct option){options[i].name, required_argument, NULL, i};
    for (int found; (found = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (found == HELP) {
            printf("usage: %s [OPTION VALUE]...", argv[0]);
            if (operand)
                printf(" [%s]\nThe default %s is %s.", operand_name, operand_name, *operand);
            printf("\n%s\n", about);
            print_options(options);
            exit(EXIT_SUCCESS);
        }
        if (found == '?')
            FAIL("see %s --help", argv[0]);
        if (found == DEVICE)
            check(ct_set_device(ct_device_named(optarg)) == CT_OK);
        else
            set(&options[found], optarg);
    }
    if (operand && optind < argc)
        *operand = argv[optind++];
    if (optind < argc)
        FAIL("\"%s\" is one argument too many; see %s --help", argv[optind], argv[0]);

    ct_cpu_kernels kernels = ct_cpu_kernels_in_use();
    if (ct_current_device() == CT_CPU)
        printf("%s kernels, BLIS context %s, %d threads\n", kernels.instruction_set, kernels.blis_context,
               ct_threads());
}
