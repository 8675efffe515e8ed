/* The optimizer that the examples share. */
#pragma once

#include "options.h"

/* A rate that rises for the first twentieth of the steps, and then falls along a cosine. */
ct_schedule schedule_over(int64_t steps);
ct_optimizer *scheduled_adamw(const ct_model *model, double rate, int64_t steps);
