#pragma once

#include "io/check.h"

struct ct_problem {
    ct_function *function;
    void *context;
    int64_t n, m;
};
