/* Optimizers and learning-rate schedules. */
#ifndef COTAN_OPTIMIZER_H
#define COTAN_OPTIMIZER_H

#include <cotan/model.h>
#include <cotan/update.h>

CT_BEGIN_API

typedef struct ct_optimizer ct_optimizer;

/* AdamW on the parameters that model has now. NULL on failure. */
ct_optimizer *ct_adamw(const ct_model *model, ct_adamw_options options);
void ct_optimizer_free(ct_optimizer *optimizer);

/* Updates each parameter that has a gradient, then drops the gradients. A failure changes nothing. */
CT_MUST_USE ct_status ct_optimizer_step(ct_optimizer *optimizer);

/* Scales the learning rate: a linear rise over warmup_steps, then half a cosine over decay_steps down to
 * final_factor, where it stays. */
typedef struct {
    int64_t warmup_steps, decay_steps; /* 0 and 0: a constant rate */
    double final_factor;               /* 0 */
} ct_schedule;
ct_schedule ct_schedule_defaults(void);
CT_MUST_USE ct_status ct_optimizer_set_schedule(ct_optimizer *optimizer, ct_schedule schedule);
double ct_optimizer_learning_rate(const ct_optimizer *optimizer); /* of the next step; NaN on failure */

CT_END_API

#endif
