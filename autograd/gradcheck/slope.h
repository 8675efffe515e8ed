/* Estimates a slope from samples, and judges a claimed one. */
#pragma once

#include <stdbool.h>

/* The function at -h, -h/2, h/2 and h, less its value at 0, and a bound on the rounding in each. */
enum { SAMPLES = 4 };
extern const double sample_offsets[SAMPLES];
typedef struct {
    double rises[SAMPLES], noise;
} Samples;

typedef struct {
    double central, left, right;
    double noise; /* of the three */
} Slope;

Slope estimate_slope(const Samples *samples, double step);

typedef enum {
    AGREES,
    DISAGREES,
    UNSETTLED, /* the two sides differ: a kink, or a step that is too large for the curvature */
} Verdict;

typedef struct {
    double relative;
    double scale; /* the size of a typical gradient, to which smaller ones are held */
    double floor; /* an absolute error that is allowed where the samples look like noise */
    double least; /* an error that is always allowed */
} Allowance;

Verdict judge_slope(Slope slope, double claimed, Allowance allowance);
bool between_sides(Slope slope, double claimed, Allowance allowance);
/* Whether the sides still differ as they did at a larger step, and noise would hide that at a smaller one. */
bool is_lasting_kink(Slope slope, Slope at_larger_step);
