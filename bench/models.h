/* The workloads, as workloads.py defines them for the peers. */
#pragma once

#include <cotan/cotan.h>

enum { MOST_LAYERS = 16, MOST_DATA = 2 };

typedef struct Workload {
    ct_tensor (*loss)(const struct Workload *workload);
    bool trains; /* a step ends with AdamW */
    ct_model *model;
    ct_linear_layer layers[MOST_LAYERS];
    int layer_count;
    ct_tensor data[MOST_DATA];
} Workload;

/* Sets up the named workload in the current scope. False if there is none of that name. */
bool workload_start(Workload *workload, const char *name);
/* The names that need no sizes; NULL past the last. */
const char *workload_name(int index);
