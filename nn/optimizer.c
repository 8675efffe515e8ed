#include "nn/optimizer.h"

#include <math.h>
#include <string.h>

static ct_status update(Method method, const double *s, const void *slots, int count, ct_tensor rate) {
    const ct_adam_options adam = {s[LEARNING_RATE], s[BETA1], s[BETA2], s[EPSILON], s[WEIGHT_DECAY], rate};
    if (method == SGD)
        return ct_sgd_update(slots, count,
                             (ct_sgd_options){s[LEARNING_RATE], s[MOMENTUM], s[DAMPENING], s[WEIGHT_DECAY],
                                              s[NESTEROV] != 0, rate});
    if (method == RMSPROP)
        return ct_rmsprop_update(slots, count,
                                 (ct_rmsprop_options){s[LEARNING_RATE], s[BETA2], s[EPSILON], s[WEIGHT_DECAY],
                                                      s[MOMENTUM], s[CENTERED] != 0, rate});
    return (method == ADAM ? ct_adam_update : ct_adamw_update)(slots, count, adam);
}

ct_status check_settings(Method method, const double *settings) {
    return update(method, settings, NULL, 0, CT_NONE);
}

static ct_optimizer *optimizer_new(const char *function, Method method, const ct_model *model,
                                   const double *settings) {
    if (!check_object(function, model, "model") || check_settings(method, settings))
        return NULL;
    const size_t count = (size_t)model->parameter_count;
    if (count == 0) {
        ct_set_error(CT_ERR_ARGUMENT, "%s: the model has no parameters yet", function);
        return NULL;
    }
    ct_optimizer *optimizer = check_memory(
        function, calloc(1, sizeof *optimizer + count * (sizeof(Member) + sizeof(ct_rmsprop_slot))));
    if (!optimizer)
        return NULL;
    *optimizer = (ct_optimizer){method, .schedule = ct_schedule_defaults(),
                                .slots = optimizer->members + count, .count = (int)count};
    memcpy(optimizer->settings, settings, sizeof optimizer->settings);
    optimizer->revision = new_setting(0);
    for (int i = 0; i < optimizer->count; i++) {
        Member *member = &optimizer->members[i];
        *member =
            (Member){check_memory(function, strdup(parameter_entry(model, i)->name)),
                     ct_keep(parameter_entry(model, i)->value),
                     .group = {settings[LEARNING_RATE], settings[WEIGHT_DECAY]}, .optimizer = optimizer};
        if (!optimizer->revision || !member->name || !member->parameter) {
            ct_optimizer_free(optimizer);
            return NULL;
        }
    }
    return optimizer;
}

ct_optimizer *ct_sgd(const ct_model *model, ct_sgd_options o) {
    return optimizer_new("sgd", SGD, model,
                         (double[SETTINGS]){o.learning_rate, o.weight_decay, [MOMENTUM] = o.momentum,
                                            o.dampening, o.nesterov});
}

ct_optimizer *ct_adam(const ct_model *model, ct_adam_options o) {
    return optimizer_new("adam", ADAM, model,
                         (double[SETTINGS]){o.learning_rate, o.weight_decay, o.beta1, o.beta2, o.epsilon});
}

ct_optimizer *ct_adamw(const ct_model *model, ct_adamw_options o) {
    return optimizer_new("adamw", ADAMW, model,
                         (double[SETTINGS]){o.learning_rate, o.weight_decay, o.beta1, o.beta2, o.epsilon});
}

ct_optimizer *ct_rmsprop(const ct_model *model, ct_rmsprop_options o) {
    return optimizer_new("rmsprop", RMSPROP, model,
                         (double[SETTINGS]){o.learning_rate, o.weight_decay, [BETA2] = o.alpha, o.epsilon,
                                            o.momentum, [CENTERED] = o.centered});
}

static void drop_states(Member *member) {
    ct_release(member->steps), member->steps = NULL;
    for (int state = 0; state < MOST_STATES; state++)
        ct_release(member->states[state]), member->states[state] = NULL;
}

void ct_optimizer_free(ct_optimizer *optimizer) {
    for (int i = 0; optimizer && i < optimizer->count; i++) {
        Member *member = &optimizer->members[i];
        free(member->name);
        ct_release(member->parameter);
        drop_states(member);
    }
    if (optimizer)
        ct_release(optimizer->revision);
    free(optimizer);
}

static int states_needed(const ct_optimizer *optimizer) {
    const bool has_momentum = optimizer->settings[MOMENTUM] != 0;
    if (optimizer->method == RMSPROP)
        return has_momentum || optimizer->settings[CENTERED] != 0 ? 3 : 1;
    return optimizer->method == SGD ? has_momentum : 2;
}

/* States follow their parameter's order in memory, so that an update runs straight through both. */
static bool make_states(Member *member, int count) {
    bool ok = member->steps || (member->steps = ct_keep(ct_to(ct_float(0), ct_device_of(member->parameter))));
    for (int i = 0; ok && i < count; i++)
        ok = member->states[i] || (member->states[i] = ct_keep(ct_cast(ct_zeros_like(member->parameter),
                                                                       wide_dtype(member->parameter))));
    return ok;
}

static bool lacks_states(const Member *member) {
    bool lacks = !member->steps;
    for (int i = 0; i < states_needed(member->optimizer); i++)
        lacks |= !member->states[i];
    return lacks && member->gradient != CT_NONE;
}

static bool same_group(const Member *a, const Member *b) {
    return a->group[LEARNING_RATE] == b->group[LEARNING_RATE] &&
           a->group[WEIGHT_DECAY] == b->group[WEIGHT_DECAY];
}

/* These three work on C state, so a compiled function runs them eagerly. */
static ct_status make_all_states(const ct_tensor *inputs, ct_tensor *outputs, void *context) {
    ct_optimizer *optimizer = context;
    Member *const end = optimizer->members + optimizer->count;
    bool ok = true;
    for (Member *member = optimizer->members; member < end; member++) {
        member->is_chosen = !member->steps;
        ok = ok && (member->gradient == CT_NONE || make_states(member, states_needed(optimizer)));
    }
    for (Member *member = optimizer->members; !ok && member < end; member++)
        if (member->is_chosen)
            drop_states(member);
    return ok ? CT_OK : ct_error_code();
}

static ct_status rate_now(const ct_tensor *inputs, ct_tensor *rate, void *context) {
    const Member *member = context;
    *rate = ct_float(member->group[LEARNING_RATE] *
                     schedule_factor(member->optimizer->schedule, member->optimizer->steps));
    return CT_OK;
}

static ct_status count_step(const ct_tensor *inputs, ct_tensor *outputs, void *optimizer) {
    ((ct_optimizer *)optimizer)->steps++;
    return CT_OK;
}

static void fill_slot(const ct_optimizer *optimizer, int index, const Member *m) {
    if (optimizer->method == SGD)
        ((ct_sgd_slot *)optimizer->slots)[index] =
            (ct_sgd_slot){m->parameter, m->gradient, m->states[0], m->steps};
    else if (optimizer->method == RMSPROP)
        ((ct_rmsprop_slot *)optimizer->slots)[index] =
            (ct_rmsprop_slot){m->parameter, m->gradient, m->states[0], m->states[1], m->states[2], m->steps};
    else
        ((ct_adam_slot *)optimizer->slots)[index] =
            (ct_adam_slot){m->parameter, m->gradient, m->states[0], m->states[1], m->steps};
}

static bool is_in_group_of(const Member *member, const Member *first) {
    return member->gradient != CT_NONE && (member == first || same_group(member, first));
}

/* Updates `first`, and the later members that have its settings. */
static ct_status update_group(ct_optimizer *optimizer, Member *first) {
    int count = 0;
    for (Member *m = first; m < optimizer->members + optimizer->count; m++)
        if (is_in_group_of(m, first))
            fill_slot(optimizer, count++, m), m->gradient = CT_NONE;
    double settings[SETTINGS];
    memcpy(settings, optimizer->settings, sizeof settings);
    settings[LEARNING_RATE] = 1, settings[WEIGHT_DECAY] = first->group[WEIGHT_DECAY];
    return update(optimizer->method, settings, optimizer->slots, count, first->rate);
}

/* All that can fail, so that it comes before the first write. */
static bool prepare_step(ct_optimizer *optimizer) {
    Member *const end = optimizer->members + optimizer->count;
    bool needs_states = false;
    for (Member *member = optimizer->members; member < end; member++) {
        if (!(member->gradient = ct_grad(member->parameter)))
            return false;
        member->rate = NULL, needs_states |= lacks_states(member);
    }
    if (isnan(ct_fixed_item(optimizer->revision)))
        return false;
    for (Member *first = optimizer->members; first < end; first++) {
        if (first->gradient == CT_NONE || first->rate)
            continue;
        if (ct_run_eagerly(rate_now, first, NULL, 0, &first->rate, 1))
            return false;
        for (Member *member = first; member < end; member++)
            member->rate = is_in_group_of(member, first) ? first->rate : member->rate;
    }
    return !needs_states || ct_run_eagerly(make_all_states, optimizer, NULL, 0, NULL, 0) == CT_OK;
}

ct_status ct_optimizer_step(ct_optimizer *optimizer) {
    if (!check_object("optimizer_step", optimizer, "optimizer"))
        return ct_error_code();
    CT_SCOPED;
    if (!prepare_step(optimizer))
        return ct_error_code();
    for (Member *member = optimizer->members; member < optimizer->members + optimizer->count; member++)
        if (member->gradient != CT_NONE && update_group(optimizer, member))
            return ct_error_code();
    ct_optimizer_zero_grad(optimizer);
    return ct_run_eagerly(count_step, optimizer, NULL, 0, NULL, 0);
}

void ct_optimizer_zero_grad(ct_optimizer *optimizer) {
    for (int i = 0; check_object("optimizer_zero_grad", optimizer, "optimizer") && i < optimizer->count; i++)
        ct_zero_grad(optimizer->members[i].parameter);
}

int64_t ct_optimizer_steps(const ct_optimizer *optimizer) {
    return check_object("optimizer_steps", optimizer, "optimizer") && !ct_refuse_recording("optimizer_steps")
               ? optimizer->steps
               : CT_NO_SIZE;
}

ct_group ct_group_defaults(const ct_optimizer *optimizer) {
    if (!check_object("group_defaults", optimizer, "optimizer"))
        return (ct_group){(double)NAN, (double)NAN};
    return (ct_group){optimizer->settings[LEARNING_RATE], optimizer->settings[WEIGHT_DECAY]};
}

void revise(ct_optimizer *optimizer) {
    ++*(double *)ct_data(optimizer->revision);
}

/* A new rate for whole groups leaves a recording as good as it was. */
static bool only_changes_rates(const ct_optimizer *optimizer, double weight_decay) {
    const Member *const end = optimizer->members + optimizer->count;
    for (const Member *m = optimizer->members; m < end; m++) {
        if (m->is_chosen && m->group[WEIGHT_DECAY] != weight_decay)
            return false;
        for (const Member *other = optimizer->members; m->is_chosen && other < end; other++)
            if (!other->is_chosen && same_group(m, other))
                return false;
    }
    return true;
}

ct_status ct_optimizer_set_group(ct_optimizer *optimizer, const char *pattern, ct_group group) {
    const char *function = "optimizer_set_group";
    if (!check_object(function, optimizer, "optimizer") || !check_object(function, pattern, "pattern") ||
        ct_refuse_recording(function) ||
        check_settings(optimizer->method, (double[SETTINGS]){group.learning_rate, group.weight_decay}))
        return ct_error_code();
    bool found = false;
    for (Member *member = optimizer->members; member < optimizer->members + optimizer->count; member++)
        found |= member->is_chosen = name_matches(pattern, member->name);
    if (!only_changes_rates(optimizer, group.weight_decay))
        revise(optimizer);
    for (Member *member = optimizer->members; member < optimizer->members + optimizer->count; member++)
        if (member->is_chosen)
            member->group[LEARNING_RATE] = group.learning_rate,
            member->group[WEIGHT_DECAY] = group.weight_decay;
    return found ? CT_OK
                 : ct_set_error(CT_ERR_ARGUMENT, "%s: no parameter's name matches \"%s\"", function, pattern);
}
