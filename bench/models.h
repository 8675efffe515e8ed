/* The workloads, as workloads.py defines them for the peers. */
#pragma once

#include <cotan/cotan.h>

enum { MOST_SIZES = 16, MOST_PARAMETERS = 512, MOST_DATA = 2 };

typedef struct Workload {
    ct_tensor (*loss)(const struct Workload *workload);
    bool trains; /* a step ends with AdamW */
    bool infers; /* a step is the loss alone, without gradients */
    int64_t sizes[MOST_SIZES];
    int size_count;
    ct_model *model;
    ct_tensor parameters[MOST_PARAMETERS];
    bool is_transposed[MOST_PARAMETERS]; /* for the peers, which keep a dense layer's weight as [in, out] */
    ct_tensor data[MOST_DATA];
} Workload;

/* Sets up a workload in the current scope. Its name is [infer-]KIND[-SIZE...]. False if there is no such one.
 */
bool workload_start(Workload *workload, const char *name);
/* The names that need no sizes; NULL past the last. */
const char *workload_name(int index);
