/* The dtype and the layout of a pointwise result. */
#pragma once

#include "autograd/ops/ops.h"

typedef struct {
    ct_dtype compute, result;
    bool weak;
} Dtypes;

/* False with the error set. */
bool infer_dtypes(const Call *call, Typing typing, Dtypes *dtypes);
bool infer_layout(const Call *call, Layout *layout);
