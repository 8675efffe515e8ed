/* A loop nest over several strided operands. plan.h makes them, and kernels on any device walk them. */
#pragma once

#include <cotan/types.h>

enum { PLAN_OPERANDS = 6 };

typedef struct {
    int64_t size;
    int64_t strides[PLAN_OPERANDS]; /* in elements */
} Level;

typedef struct {
    int operands;
    int depth;
    Level levels[CT_MAX_RANK]; /* innermost first; the first two always exist, with size 1 if need be */
} Plan;
