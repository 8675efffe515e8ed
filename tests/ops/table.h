/* The op table. Each row drives the value, gradient, layout and device tests, the comparison with PyTorch,
 * and the per-op benchmark. */
#pragma once

#include "array.h"

typedef enum { TAKES_ALL, TAKES_NUMBERS, TAKES_FLOATS, TAKES_BITS, TAKES_INTEGERS } Takes;
typedef enum {
    GIVES_SAME,
    GIVES_NUMBER,
    GIVES_FLOAT,
    GIVES_BOOL,
    GIVES_TOTAL,
    GIVES_MEAN,
    GIVES_I64,
    GIVES_PRODUCT,
    GIVES_F32
} Gives;

typedef struct {
    const char *name;
    /* A letter for each input. These have the case's dtype and shape:
     *   x any values   p positive   n not zero   u between -1 and 1   e whole numbers from 0 to 3
     * These follow from the first input's shape:
     *   M a bool mask   I an index along dim   L a list of positions along dim
     *   W a square matrix of the last size   V a vector of the last size   T a class for each line
     *   R a list of positions along the first dim   K a 3 x 3 matrix */
    const char *inputs;
    const char *source; /* of the call */
    const char *torch;  /* the same in Python, with a, b, c and dim */
    Takes takes;
    Gives gives;
    bool broadcasts;
    ct_tensor (*call)(const ct_tensor *inputs, int dim);
    /* The reference. A shape whose count is -1 means that the op must fail. */
    ct_dims (*shape)(const Array *inputs, int dim);
    Real (*element)(const Array *inputs, int dim, ct_dims index);
} OpRow;

enum { MOST_INPUTS = 3 };

const OpRow *op_row(int index); /* NULL past the last */
bool row_takes(const OpRow *row, ct_dtype dtype);
ct_dtype row_gives(const OpRow *row, ct_dtype dtype);

/* Row-major inputs with random values that suit the row. Input i has shapes[i] if its letter is a small
 * one. */
void make_inputs(const OpRow *row, const ct_dims *shapes, int dim, ct_dtype dtype, ct_tensor *inputs);
