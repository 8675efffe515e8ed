/* Loss functions. */
#ifndef COTAN_LOSS_H
#define COTAN_LOSS_H

#include <cotan/types.h>

CT_BEGIN_API

/* The mean negative log-likelihood. logits is [..., classes]; targets is [...] and holds class numbers. */
ct_tensor ct_cross_entropy(ct_tensor logits, ct_tensor targets);

CT_END_API

#endif
