/* The coefficients of an optimizer's step. The includer provides sqrt and pow. */
#pragma once

#include "kernels/arguments.h"

/* What one step of one parameter needs, worked out once. */
typedef struct UpdateStep {
    double kept[2], added[2]; /* of the running mean and the running square: the old share and the new */
    double shrink, decay;     /* weight decay: a factor on the parameter, and a term in its gradient */
    double step_size, epsilon, momentum, lookahead;
} UpdateStep;

/* steps counts this one too. */
static inline UpdateStep update_step(const UpdateArgs *args, double steps) {
    UpdateStep step = {{args->beta1, args->beta2},
                       {1 - args->beta1, 1 - args->beta2},
                       args->decoupled ? 1 - args->learning_rate * args->weight_decay : 1,
                       args->decoupled ? 0 : args->weight_decay,
                       args->learning_rate,
                       args->epsilon,
                       args->momentum,
                       args->nesterov ? 1.0 : 0.0};
    if (args->rule == RULE_MOMENTUM)
        step.added[0] = steps == 1 ? 1 : 1 - args->dampening;
    if (args->rule == RULE_ADAM) {
        /* The square's bias correction is folded into the step size and epsilon, which saves a division. */
        double correction = sqrt(1 - pow(args->beta2, steps));
        step.step_size *= correction / (1 - pow(args->beta1, steps));
        step.epsilon *= correction;
    }
    return step;
}
