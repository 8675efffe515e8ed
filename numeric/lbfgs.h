#pragma once

#include <cotan/lbfgs.h>

typedef ct_status Objective(const double *x, double *value, double *gradient, void *context);

ct_status minimize(Objective *objective, void *context, double *x, int64_t n, ct_lbfgs_options options,
                   ct_lbfgs_report *report);
