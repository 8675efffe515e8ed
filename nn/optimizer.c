#include "io/check.h"

#include <math.h>

struct ct_optimizer {
    ct_adamw_options options;
    ct_schedule schedule;
    int64_t steps;
    int count;
    ct_adamw_slot *active; /* room for the slots that take part in a step */
    ct_adamw_slot slots[];
};

/* Moments follow their parameter's order in memory, so that an update runs straight through both. */
static ct_tensor new_moment(ct_tensor parameter) {
    return ct_keep(ct_cast(ct_zeros_like(parameter), ct_dtype_of(parameter) == CT_F64 ? CT_F64 : CT_F32));
}

static bool init_slot(ct_adamw_slot *slot, ct_tensor parameter) {
    CT_SCOPED;
    *slot = (ct_adamw_slot){.parameter = ct_keep(parameter),
                            .first_moment = new_moment(parameter),
                            .second_moment = new_moment(parameter),
                            .steps = ct_keep(ct_to(ct_float(0), ct_device_of(parameter)))};
    return slot->parameter && slot->first_moment && slot->second_moment && slot->steps;
}

ct_optimizer *ct_adamw(const ct_model *model, ct_adamw_options options) {
    if (!check_object("adamw", model, "model") || ct_adamw_update(NULL, 0, options))
        return NULL;
    int count = ct_model_count(model);
    if (count == 0) {
        ct_set_error(CT_ERR_ARGUMENT, "adamw: the model has no parameters yet");
        return NULL;
    }
    ct_optimizer *optimizer =
        check_memory("adamw", calloc(1, sizeof *optimizer + 2 * (size_t)count * sizeof(ct_adamw_slot)));
    if (!optimizer)
        return NULL;
    *optimizer = (ct_optimizer){options, ct_schedule_defaults(), 0, count, optimizer->slots + count};
    for (int i = 0; i < count; i++) {
        if (!init_slot(&optimizer->slots[i], ct_model_parameter(model, i))) {
            ct_optimizer_free(optimizer);
            return NULL;
        }
    }
    return optimizer;
}

void ct_optimizer_free(ct_optimizer *optimizer) {
    for (int i = 0; optimizer && i < optimizer->count; i++) {
        const ct_adamw_slot *slot = &optimizer->slots[i];
        ct_release(slot->parameter);
        ct_release(slot->first_moment);
        ct_release(slot->second_moment);
        ct_release(slot->steps);
    }
    free(optimizer);
}

ct_status ct_optimizer_step(ct_optimizer *optimizer) {
    if (!check_object("optimizer_step", optimizer, "optimizer"))
        return ct_error_code();
    CT_SCOPED;
    int count = 0;
    for (int i = 0; i < optimizer->count; i++) {
        optimizer->active[count] = optimizer->slots[i];
        optimizer->active[count].gradient = ct_grad(optimizer->slots[i].parameter);
        count += optimizer->active[count].gradient != CT_NONE;
    }
    ct_adamw_options options = optimizer->options;
    options.learning_rate = ct_optimizer_learning_rate(optimizer);
    if (ct_adamw_update(optimizer->active, count, options))
        return ct_error_code();
    for (int i = 0; i < count; i++)
        ct_zero_grad(optimizer->active[i].parameter);
    optimizer->steps++;
    return CT_OK;
}

ct_schedule ct_schedule_defaults(void) {
    return (ct_schedule){0};
}

ct_status ct_optimizer_set_schedule(ct_optimizer *optimizer, ct_schedule schedule) {
    if (!check_object("optimizer_set_schedule", optimizer, "optimizer"))
        return ct_error_code();
    if (schedule.warmup_steps < 0 || schedule.decay_steps < 0 || !(schedule.final_factor >= 0))
        return ct_set_error(
            CT_ERR_ARGUMENT,
            "optimizer_set_schedule: warmup_steps, decay_steps and final_factor must be at least 0");
    optimizer->schedule = schedule;
    return CT_OK;
}

static double schedule_factor(ct_schedule schedule, int64_t step) {
    if (step < schedule.warmup_steps)
        return (double)(step + 1) / (double)schedule.warmup_steps;
    if (schedule.decay_steps == 0)
        return 1;
    double progress = fmin(1, (double)(step - schedule.warmup_steps) / (double)schedule.decay_steps);
    return schedule.final_factor + (1 - schedule.final_factor) * (1 + cos(M_PI * progress)) / 2;
}

double ct_optimizer_learning_rate(const ct_optimizer *optimizer) {
    if (!check_object("optimizer_learning_rate", optimizer, "optimizer"))
        return (double)NAN;
    return optimizer->options.learning_rate * schedule_factor(optimizer->schedule, optimizer->steps);
}
