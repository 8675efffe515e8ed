#include "timing.h"

#include <cotan/cotan.h>
#include <stdlib.h>
#include <time.h>

enum { WARM_UP_STEPS = 3, ROUNDS = 7, TURNS = 21 };
#define SECONDS_PER_TURN 0.02

/* For scripts/bench --avx2, which holds the peers to it too. */
__attribute__((constructor)) static void hold_to_avx2(void) {
    if (getenv("BENCH_AVX2") && (ct_set_instruction_set("avx2") || ct_set_blis_context("haswell"))) {
        fprintf(stderr, "error: %s\n", ct_error());
        exit(EXIT_FAILURE);
    }
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A failure stays pending. */
static double seconds_when_done(void) {
    return ct_synchronize(ct_current_device()) ? 0 : seconds_now();
}

static double mean_seconds(void (*step)(void *context), void *context, double seconds) {
    double start = seconds_when_done();
    int count = 0;
    /* The clock is read ever less often, so that it adds little to a short step. */
    do
        for (int more = 1 + count / 16; more > 0; more--, count++)
            step(context);
    while (seconds_now() - start < seconds);
    return (seconds_when_done() - start) / count;
}

static double median_unless_failed(double *values, size_t count) {
    if (ct_error_code() != CT_OK) {
        fprintf(stderr, "error: %s\n", ct_error());
        exit(EXIT_FAILURE);
    }
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

double median_microseconds(void (*step)(void *context), void *context, double seconds_per_round) {
    for (int i = 0; i < WARM_UP_STEPS; i++)
        step(context);
    double times[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS && ct_error_code() == CT_OK; round++)
        times[round] = mean_seconds(step, context, seconds_per_round);
    return median_unless_failed(times, ROUNDS) * 1e6;
}

double median_ratio(void (*step)(void *context), void *first, void *second) {
    for (int i = 0; i < WARM_UP_STEPS; i++)
        step(second), step(first);
    double ratios[TURNS] = {0};
    for (int turn = 0; turn < TURNS && ct_error_code() == CT_OK; turn++) {
        step(first);
        ratios[turn] = mean_seconds(step, first, SECONDS_PER_TURN);
        step(second);
        ratios[turn] /= mean_seconds(step, second, SECONDS_PER_TURN);
    }
    return median_unless_failed(ratios, TURNS);
}
