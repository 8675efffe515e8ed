#include "numeric/line_search.h"

#include <math.h>

#define ENOUGH_DECREASE 1e-4
#define ENOUGH_FLATTENING 0.9
#define NOISE 1e-15 /* a gain of less than this share of the value is lost in rounding */

enum { MOST_TRIALS = 40 };

/* The minimum of the cubic through both points, kept between the bounds. */
static double interpolate(LinePoint a, LinePoint b, double one_bound, double other_bound) {
    const double bend = a.slope + b.slope - 3 * (a.value - b.value) / (a.step - b.step);
    const double root = copysign(sqrt(bend * bend - a.slope * b.slope), b.step - a.step);
    const double step = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
    return isfinite(step) ? fmin(fmax(step, fmin(one_bound, other_bound)), fmax(one_bound, other_bound))
                          : (one_bound + other_bound) / 2;
}

bool search_line(LineFunction *evaluate, void *context, LinePoint start, double first_step,
                 LinePoint *found) {
    /* Once there is a far point, a good step lies between it and the best. */
    LinePoint best = start, far = {(double)NAN}, trial = {first_step};
    for (int i = 0; i < MOST_TRIALS && trial.step != best.step; i++) {
        if (!evaluate(&trial, context))
            return false;
        const LinePoint before = best;
        if (trial.value > start.value + ENOUGH_DECREASE * trial.step * start.slope ||
            trial.value > best.value) {
            far = trial;
        } else if (fabs(trial.slope) <= -ENOUGH_FLATTENING * start.slope) {
            *found = trial;
            return true;
        } else {
            far = trial.slope * (trial.step - best.step) >= 0 ? best : far;
            best = trial;
        }
        const double span = far.step - best.step;
        if (fabs(span * start.slope) <= NOISE * fabs(start.value))
            break;
        trial.step = isnan(far.step)    ? interpolate(before, best, 2 * best.step, 10 * best.step)
                     : isinf(far.value) ? best.step + span / 4
                                        : interpolate(best, far, best.step + span / 10, far.step - span / 10);
    }
    *found = best;
    return best.step == 0 || evaluate(found, context);
}
