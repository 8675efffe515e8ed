#include "autograd/gradcheck/slope.h"

#include <math.h>

const double sample_offsets[SAMPLES] = {-1, -0.5, 0.5, 1};

/* Each estimate extrapolates from h and h/2: the central one to fourth order, the one-sided ones to
 * second. */
Slope estimate_slope(const Samples *samples, double step) {
    const double *rise = samples->rises;
    return (Slope){.central = (8 * (rise[2] - rise[1]) - (rise[3] - rise[0])) / (6 * step),
                   .left = (rise[0] - 4 * rise[1]) / step,
                   .right = (4 * rise[2] - rise[3]) / step,
                   .noise = 3 * samples->noise / step};
}

static double gap(Slope slope) {
    return fabs(slope.right - slope.left);
}

static double allowed(Slope slope, double size, Allowance allowance) {
    /* Rounding inside the function can be far larger than its result shows. The gap then measures it. */
    bool looks_like_noise = gap(slope) >= fabs(slope.central) / 100;
    double hidden_noise = allowance.floor + fmin(4 * gap(slope), 64 * allowance.floor);
    return allowance.relative * fmax(size, allowance.scale) + slope.noise + allowance.least +
           (looks_like_noise ? hidden_noise : 0);
}

Verdict judge_slope(Slope slope, double claimed, Allowance allowance) {
    double limit = allowed(slope, fabs(slope.central), allowance);
    if (!isfinite(slope.central) || !(gap(slope) <= limit + 3 * slope.noise))
        return UNSETTLED;
    return fabs(claimed - slope.central) <= limit + gap(slope) ? AGREES : DISAGREES;
}

bool between_sides(Slope slope, double claimed, Allowance allowance) {
    double low = fmin(slope.left, slope.right), high = fmax(slope.left, slope.right);
    double limit = allowed(slope, fabs(claimed), allowance) + 2 * slope.noise;
    return isfinite(claimed) && claimed >= low - limit && claimed <= high + limit;
}

/* On a smooth function the gap shrinks with the cube of the step. */
bool is_lasting_kink(Slope slope, Slope at_larger_step) {
    return gap(slope) > gap(at_larger_step) / 4 && 64 * slope.noise > gap(slope);
}
