/* Loss functions. */
#ifndef COTAN_LOSS_H
#define COTAN_LOSS_H

#include <cotan/types.h>

CT_BEGIN_API

typedef enum { CT_REDUCE_MEAN = 1, CT_REDUCE_SUM, CT_REDUCE_NONE } ct_reduction;

/* The mean negative log-likelihood. logits is [..., classes]; targets is [...] and holds class numbers. */
ct_tensor ct_cross_entropy(ct_tensor logits, ct_tensor targets);

typedef struct {
    ct_reduction reduction; /* CT_REDUCE_MEAN, which divides by the total weight of the targets that count */
    int64_t ignore_index;   /* -100: such targets count for nothing */
    ct_tensor weight;       /* CT_NONE; one for each class */
    double label_smoothing; /* 0 */
} ct_cross_entropy_options;
ct_cross_entropy_options ct_cross_entropy_defaults(void);
ct_tensor ct_cross_entropy_with(ct_tensor logits, ct_tensor targets, ct_cross_entropy_options options);

/* These take two tensors of one shape. Broadcasting [n] against [n, 1] is nearly always a mistake, so it is
 * an error. */
ct_tensor ct_mse_loss(ct_tensor x, ct_tensor target, ct_reduction reduction);
ct_tensor ct_l1_loss(ct_tensor x, ct_tensor target, ct_reduction reduction);
ct_tensor ct_huber_loss(ct_tensor x, ct_tensor target, double delta, ct_reduction reduction);

typedef struct {
    ct_reduction reduction;       /* CT_REDUCE_MEAN */
    ct_tensor weight, pos_weight; /* CT_NONE; they broadcast to the logits */
} ct_binary_cross_entropy_options;
ct_binary_cross_entropy_options ct_binary_cross_entropy_defaults(void);
ct_tensor ct_binary_cross_entropy_with_logits(ct_tensor logits, ct_tensor target,
                                              ct_binary_cross_entropy_options options);

CT_END_API

#endif
