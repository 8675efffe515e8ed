/* What the workloads' definitions share. */
#pragma once

#include "models.h"

ct_tensor normal(ct_dims shape, ct_dtype dtype);
ct_tensor add_parameter(Workload *w, ct_tensor initial);
/* A weight and a bias between each two widths. */
void add_dense(Workload *w, const int64_t *widths, int count);

static inline ct_tensor parameter(const Workload *w, int index) {
    return w->parameters[index];
}

void cnn(Workload *w);
void gpt(Workload *w);
void lstm(Workload *w);
