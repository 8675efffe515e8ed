/* The parser of einsum's equations. */
#pragma once

#include "tensor/tensor.h"

/* Labels number the letters A-Z and a-z. The dims under "..." follow, counted from the right. */
enum { MOST_TERMS = 32, LETTERS = 52, LABELS = LETTERS + CT_MAX_RANK };

typedef struct {
    int rank;
    int labels[CT_MAX_RANK];
} Term;

typedef struct {
    Term inputs[MOST_TERMS], output;
    int64_t sizes[LABELS]; /* after broadcasting */
} Equation;

/* Also checks the equation against the operands' shapes. False with the error set. */
bool parse_equation(const char *text, Tensor *const *operands, int count, Equation *equation);

/* A bit for each label. */
uint64_t labels_of(const Term *term);
