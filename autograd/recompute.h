#pragma once

#include <cotan/loops.h>

enum { MOST_CONTEXT_BYTES = 48 };

/* ct_recompute, which keeps its own copy of the context unless context_bytes is 0. */
ct_status recompute(ct_block *block, void *context, size_t context_bytes, const ct_tensor *inputs,
                    int input_count, ct_tensor *outputs, int output_count);
