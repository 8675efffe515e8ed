#pragma once

#include "nn/model.h"

typedef enum { SGD, ADAM, ADAMW, RMSPROP, METHODS } Method;
enum { MOST_STATES = 3 };

/* All the methods' options, in the order in which a checkpoint has them. */
enum {
    LEARNING_RATE,
    WEIGHT_DECAY,
    BETA1,
    BETA2,
    EPSILON,
    MOMENTUM,
    DAMPENING,
    NESTEROV,
    CENTERED,
    SETTINGS
};

typedef struct {
    char *name;
    ct_tensor parameter;
    ct_tensor steps, states[MOST_STATES]; /* NULL until they are needed */
    double group[WEIGHT_DECAY + 1];
    ct_tensor gradient, rate; /* during a step, until they are used */
    bool is_chosen;           /* for whichever loop over the members is running */
    const ct_optimizer *optimizer;
} Member;

struct ct_optimizer {
    Method method;
    double settings[SETTINGS];
    ct_schedule schedule;
    int64_t steps;
    ct_tensor revision; /* a setting that counts the changes which outdate a recorded step */
    void *slots;        /* room for those of one update */
    int count;
    Member members[];
};

ct_status check_settings(Method method, const double *settings);
double schedule_factor(ct_schedule schedule, int64_t step);
void revise(ct_optimizer *optimizer);
