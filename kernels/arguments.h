/* What each kernel computes, and the arguments that its Launch carries. Inputs may have any strides. */
#pragma once

#include "kernels/fault.h"
#include "kernels/pointwise.h"

#include <stdint.h>

/* KERNEL_COPY: out = in[0], broadcast and converted. No arguments.
 * KERNEL_ASSIGN: the same into a user's tensor, which a device with an unreported fault leaves alone. */

/* KERNEL_POINTWISE: one formula of one row. in holds the values that `roles` has a bit for, in order. */
typedef struct {
    Row row;
    int gradient_by; /* an input's number, or THE_VALUE */
    unsigned roles;
    ct_dtype compute;
} PointwiseArgs;
enum { THE_VALUE = -1 };
const char *formula_of(const PointwiseArgs *args);

/* KERNEL_MATMUL: out[..., m, n] = in[0][..., m, k] x in[1][..., k, n], plus in[2] if there is one. The batch
 * dims of all three broadcast together, and those that out lacks are summed over. */
typedef struct {
    int transposed[2]; /* whether an input is given with its last two dims swapped */
} MatmulArgs;

/* KERNEL_REDUCE: folds the dims of in[0] that `dims` has a bit for. out keeps them with size 1, or drops
 * them. */
typedef enum { FOLD_SUM, FOLD_PROD, FOLD_MAX, FOLD_MIN, FOLD_COUNT } Fold;
typedef struct {
    Fold fold;
    unsigned dims;
    /* Flags, without padding, so that arguments can be compared as bytes. */
    int16_t mean;    /* divides a sum by its number of terms */
    int16_t squares; /* squares each term first */
} ReduceArgs;

/* KERNEL_LINES: works on each line along dim. All operands have one rank, and the inputs broadcast to out in
 * the other dims. An operand marked [1] has one element to a line. */
typedef enum {
    LINE_SOFTMAX,
    LINE_LOG_SOFTMAX,
    LINE_LOGSUMEXP,          /* out[1] */
    LINE_CROSS_ENTROPY,      /* out[1] from logits and i64 targets[1] */
    LINE_CROSS_ENTROPY_GRAD, /* (softmax(logits) - one_hot(targets[1])) * scale[1] */
    LINE_SOFTMAX_GRAD,       /* from the result and its gradient */
    LINE_LOG_SOFTMAX_GRAD,
    LINE_OTHERS_PRODUCT, /* out[i] = the product of all but in[0][i] */
    LINE_CUMSUM,
    LINE_CUMPROD,
    LINE_RECURRENCE, /* out[i] = in[0][i] * out[i - 1] + in[1][i], from out[0] = in[1][0] */
    LINE_ARGMAX,     /* out[1] */
    LINE_ARGMIN,     /* out[1] */
    LINE_ARG_CUMMAX,
    LINE_ARG_CUMMIN,
    LINE_ARGSORT, /* the first positions in rising order, as many as out has room for */
    LINE_ARGSORT_DESCENDING,
    LINE_SEARCH, /* for each element of in[1], how many of the sorted in[0] are no larger */
    LINE_COUNT
} LineKind;
typedef struct {
    LineKind kind;
    int dim;
} LineArgs;

/* KERNEL_GATHER: out[.., i, ..] = in[0][.., in[1][.., i, ..], ..]. The index in[1] is i64, with out's shape.
 * KERNEL_SCATTER: out[.., in[1][.., i, ..], ..] += in[0][.., i, ..], in place and in the order of i. in[0]
 * and the index have one shape, and in[0] and out have one compute dtype. The CPU also adds rows of one
 * half type, into a matrix along dim 0, and rounds each total once. */
typedef struct {
    int dim;
    /* Flags, without padding, as in ReduceArgs. */
    int16_t overwrites; /* a scatter assigns instead of adding, in any one dtype */
    int16_t is_checked; /* the index is known to be in range */
} IndexArgs;

/* KERNEL_TRIANGLE, on the CPU alone: in[0] with zeros on one side of a diagonal of its last two dims, one of
 * which is contiguous in out. */
typedef struct {
    int64_t diagonal, is_lower;
} TriangleArgs;

/* KERNEL_SEQUENCE: fills a contiguous vector with start + i * step in i64 or, if is_real, evenly from first
 * to last in f64. Each half of that counts from its own end, so that both ends are exact. */
typedef struct {
    int64_t start, step;
    bool is_real;
    double first, last;
} SequenceArgs;

/* KERNEL_RANDOM: fills a contiguous out from the Philox blocks that begin at `counter`. */
typedef enum { DRAW_UNIFORM, DRAW_NORMAL, DRAW_INTEGER, DRAW_PERMUTATION } Draw;
typedef struct {
    Draw draw;
    uint64_t seed, counter;
    uint64_t low, range; /* of integers */
} RandomArgs;

/* KERNEL_UPDATE: in holds UPDATE_OPERANDS tensors for each parameter, and out is NULL. All but the gradient
 * are updated in place, unless the device has an unreported fault. The states that a rule lacks repeat the
 * gradient. One more input may follow, in host memory: an f64 factor on the learning rate. */
enum { UPDATE_PARAMETER, UPDATE_GRADIENT, UPDATE_STATES, UPDATE_STEPS = UPDATE_STATES + 3, UPDATE_OPERANDS };

static inline int update_slots(int inputs) {
    return inputs / UPDATE_OPERANDS;
}

typedef enum {
    RULE_PLAIN,
    RULE_MOMENTUM,    /* states: the velocity */
    RULE_ADAM,        /* the mean and the square */
    RULE_RMSPROP,     /* the square */
    RULE_FULL_RMSPROP /* the square, the mean and the velocity; a beta1 of 1 keeps the mean at zero */
} UpdateRule;

static inline int states_of(UpdateRule rule) {
    return rule == RULE_PLAIN ? 0 : rule == RULE_ADAM ? 2 : rule == RULE_FULL_RMSPROP ? 3 : 1;
}

typedef struct {
    UpdateRule rule;
    double learning_rate, weight_decay, beta1, beta2, epsilon, momentum, dampening;
    bool decoupled, nesterov;
    bool keeps_count; /* on the CPU: this is a part of a step that a later launch will count */
} UpdateArgs;

enum { MOST_ADDRESSES = 48 }; /* that generated code is given */
