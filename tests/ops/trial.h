/* One row of the op table, on one case of shapes and strides, in one dtype. */
#pragma once

#include "../support.h"
#include "table.h"

typedef struct {
    ct_dims shapes[MOST_INPUTS]; /* a row that does not broadcast gets the first for all */
    int dim;
    Arrangement arrangement; /* of the first input; the others take the ones after it */
    bool expanded;           /* each input's first dim repeats one slice */
} Case;

enum { SMALL_CASES = 12, LARGE_CASES = 4 };
extern const Case small_cases[SMALL_CASES], large_cases[LARGE_CASES];

typedef struct {
    const OpRow *row;
    const Case *setup;
    ct_dtype dtype;
} Trial;

int arity(const Trial *trial);
void fail_trial(const Trial *trial, const char *what);
void draw_inputs(const Trial *trial, ct_tensor *inputs);
/* Gives the inputs the case's strides, and applies the op. context is the trial. */
ct_tensor run_trial(const ct_tensor *inputs, void *context);
/* Compares the op with its reference, on the test device, and on the CPU with each instruction set. */
void check_values(const Trial *trial);
/* Likewise on the large cases, in a few dtypes. */
void check_large_values(const OpRow *row);

/* The main function of a program that runs `test` on each row: its arguments are PART PARTS, or a row's name.
 */
int run_rows(int argc, char **argv, const struct CMUnitTest *first, CMUnitTestFunction test);
