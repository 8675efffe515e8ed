/* Fused parameter updates, from which the optimizers in <cotan/optimizer.h> are built. */
#ifndef COTAN_UPDATE_H
#define COTAN_UPDATE_H

#include <cotan/types.h>

CT_BEGIN_API

typedef struct {
    double learning_rate, beta1, beta2, epsilon, weight_decay;
} ct_adamw_options;
ct_adamw_options ct_adamw_defaults(void); /* PyTorch's: 1e-3, 0.9, 0.999, 1e-8, 0.01 */

/* The moments have the parameter's shape, and are f64 for an f64 parameter and f32 otherwise. steps is a 0-d
 * f64 tensor. All three start as zeros. */
typedef struct {
    ct_tensor parameter, gradient, first_moment, second_moment, steps;
} ct_adamw_slot;

/* Takes one AdamW step in place on every slot. A failure changes none of them. */
CT_MUST_USE ct_status ct_adamw_update(const ct_adamw_slot *slots, int count, ct_adamw_options options);

CT_END_API

#endif
