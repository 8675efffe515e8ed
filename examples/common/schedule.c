#include "schedule.h"

ct_schedule schedule_over(int64_t steps) {
    return (ct_schedule){.warmup_steps = steps / 20, .decay_steps = steps - steps / 20};
}

ct_optimizer *scheduled_adamw(const ct_model *model, double rate, int64_t steps) {
    ct_adamw_options options = ct_adamw_defaults();
    options.learning_rate = rate;
    ct_optimizer *optimizer = ct_adamw(model, options);
    check(ct_optimizer_set_schedule(optimizer, schedule_over(steps)) == CT_OK);
    return optimizer;
}
