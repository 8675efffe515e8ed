/* Handles: a slot number and that slot's generation, so that a stale one is always recognised. */
#pragma once

#include "tensor/tensor.h"

/* The tensor that handle denotes, borrowed. NULL on failure, with an error that names op. */
Tensor *resolve(const char *op, ct_tensor handle);

/* A handle in the innermost scope, which takes over the caller's reference. NULL in gives NULL out. */
ct_tensor adopt(Tensor *t);

/* Another handle to t in the innermost scope. */
static inline ct_tensor handle_to(Tensor *t) {
    return adopt(tensor_retain(t));
}

void handles_thread_exit(void);
