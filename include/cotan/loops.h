/* Loops with carried state, and trading time for the tape's memory. */
#ifndef COTAN_LOOPS_H
#define COTAN_LOOPS_H

#include <cotan/custom.h>

CT_BEGIN_API

/* Sets the outputs from the inputs, in a scope of its own. */
typedef ct_status ct_block(const ct_tensor *inputs, ct_tensor *outputs, void *context);

/* Gradient checkpointing: runs block, keeps none of its tape, and runs it again during backward, with the
 * same random numbers. Tracked tensors that it reaches through context get their gradients too, so the
 * context and its handles must last until then. A block that gives other values the second time is an error.
 * There are at most CT_MAX_OPERANDS inputs, and as many outputs. */
CT_MUST_USE ct_status ct_recompute(ct_block *block, void *context, const ct_tensor *inputs, int input_count,
                                   ct_tensor *outputs, int output_count);

/* One step, in a scope of its own. It replaces the handles in state, keeping their shapes and dtypes. x is
 * this step's row of xs, or CT_NONE. It returns the step's output, or CT_NONE for none, or NULL to fail. */
typedef ct_tensor ct_step(ct_tensor *state, ct_tensor x, void *context);

typedef struct {
    ct_tensor xs;   /* CT_NONE; it has a row for each step */
    bool recompute; /* false. True: as ct_recompute on stretches of sqrt(steps), so that memory is of that
                       order */
} ct_scan_options;
ct_scan_options ct_scan_defaults(void);

/* Takes the steps from state, which has fewer than CT_MAX_OPERANDS tensors, and sets it to new handles to the
 * last one. Returns the outputs, stacked, or CT_NONE if there are none. After a failure it is NULL, and state
 * is unchanged. */
ct_tensor ct_scan(ct_step *step, void *context, ct_tensor *state, int state_count, int64_t steps,
                  ct_scan_options options);

CT_END_API

#endif
