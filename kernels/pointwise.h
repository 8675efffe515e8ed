/* The rows of pointwise.def as data. */
#pragma once

#include <stdbool.h>

typedef enum {
#define POINTWISE(name, ...) ROW_##name,
#include "kernels/pointwise.def"
    ROW_COUNT
} Row;

typedef enum {
    ANY_DTYPE, /* the promoted dtype */
    NUMBERS,   /* likewise, but not bool */
    BITS,      /* likewise, but not floats */
    INTEGERS,  /* likewise, but neither */
    TO_FLOAT,  /* integers and bools give f32 */
    COMPARES,  /* computes in the promoted dtype and gives bool */
    TESTS,     /* asks only whether each operand is zero, so any dtypes mix */
    SELECTS,   /* a is bool; the others promote */
} Typing;

/* The values that a formula may name. */
typedef enum { ROLE_A, ROLE_B, ROLE_C, ROLE_Y, ROLE_G, ROLE_COUNT } Role;
#define ROLE_NAMES "abcyg"

enum { MOST_ARITY = 3 };

typedef struct {
    const char *name;
    int arity;
    Typing typing;
    const char *on_floats, *on_integers, *gradients[MOST_ARITY];
} RowFacts;

extern const RowFacts row_facts[ROW_COUNT];

/* A bit for each Role that formula names. */
unsigned roles_in(const char *formula);
/* The length of the identifier or keyword at the start of text. */
int name_length(const char *text);
