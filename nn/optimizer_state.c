/* An optimizer's part of a checkpoint. */
#include "nn/optimizer.h"
#include "nn/state.h"

static void describe_member(State *state, Method method, Member *member) {
    /* PyTorch's names. */
    static const char *const suffixes[METHODS][MOST_STATES] = {
        [SGD] = {".momentum_buffer"},
        [ADAM] = {".exp_avg", ".exp_avg_sq"},
        [ADAMW] = {".exp_avg", ".exp_avg_sq"},
        [RMSPROP] = {".square_avg", ".grad_avg", ".momentum_buffer"},
    };
    CT_SCOPED;
    const char *prefix = "optimizer.state.";
    ct_tensor parameter = member->parameter;
    const double *group =
        state_numbers(state, (Name){prefix, member->name, ".group"}, member->group, WEIGHT_DECAY + 1, CT_F64);
    if (group && check_settings(method, (double[SETTINGS]){group[LEARNING_RATE], group[WEIGHT_DECAY]}))
        state_misfit(state, DIFFERENT, "%s%.100s.group is out of range", prefix, member->name);
    state_optional(state, (Name){prefix, member->name, ".step"}, &member->steps,
                   ct_to(ct_float(0), ct_device_of(parameter)), CT_F64);
    for (int i = 0; i < MOST_STATES && suffixes[method][i]; i++)
        state_optional(state, (Name){prefix, member->name, suffixes[method][i]}, &member->states[i],
                       parameter, wide_dtype(parameter));

    ct_tensor gradient = ct_grad(parameter) == CT_NONE ? NULL : ct_keep(ct_grad(parameter));
    state_optional(state, (Name){prefix, member->name, GRADIENT_SUFFIX}, &gradient, parameter,
                   ct_dtype_of(parameter));
    if (state->pass == LOADING && gradient)
        state->failed |= ct_set_grad(parameter, gradient) != CT_OK;
    else if (state->pass == LOADING)
        ct_zero_grad(parameter);
    ct_release(gradient);
}

void describe_optimizer(State *state, ct_optimizer *optimizer) {
    static const char *const names[METHODS] = {"sgd", "adam", "adamw", "rmsprop"};
    ct_schedule *s = &optimizer->schedule;
    int64_t counts[] = {optimizer->steps, s->warmup_steps, s->decay_steps, s->step_size};
    double factors[] = {s->final_factor, s->step_factor};
    const double *settings = state_numbers(state, (Name){"optimizer.", names[optimizer->method]},
                                           optimizer->settings, SETTINGS, CT_F64);
    if (settings && check_settings(optimizer->method, settings))
        state_misfit(state, DIFFERENT, "optimizer.%s is out of range", names[optimizer->method]);
    const int64_t *found = state_numbers(state, (Name){"optimizer.steps"}, counts, 4, CT_I64);
    const double *shares = state_numbers(state, (Name){"optimizer.factors"}, factors, 2, CT_F64);
    if (shares && !(shares[0] >= 0 && shares[1] >= 0))
        state_misfit(state, DIFFERENT, "optimizer.factors is out of range");
    if (found && ((found[0] | found[1] | found[2] | found[3]) < 0 || found[0] == INT64_MAX))
        state_misfit(state, DIFFERENT, "optimizer.steps has a count that is out of range");
    if (state->pass == LOADING)
        revise(optimizer);
    optimizer->steps = counts[0];
    *s = (ct_schedule){counts[1], counts[2], factors[0], counts[3], factors[1]};
    for (int i = 0; i < optimizer->count; i++)
        describe_member(state, optimizer->method, &optimizer->members[i]);
}
