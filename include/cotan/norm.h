/* Normalisation, on floats. A result has x's dtype. A weight or a bias may be CT_NONE. */
#ifndef COTAN_NORM_H
#define COTAN_NORM_H

#include <cotan/types.h>

CT_BEGIN_API

/* Over x's last dims, which have this shape, as the weight and the bias do. PyTorch's epsilon is 1e-5. */
ct_tensor ct_layer_norm(ct_tensor x, ct_dims shape, ct_tensor weight, ct_tensor bias, double epsilon);
ct_tensor ct_rms_norm(ct_tensor x, ct_dims shape, ct_tensor weight, double epsilon);

typedef struct {
    ct_tensor weight, bias; /* CT_NONE */
    ct_tensor running_mean,
        running_var;          /* CT_NONE; training updates them in place, and otherwise they are used */
    bool training;            /* true */
    double momentum, epsilon; /* 0.1 and 1e-5 */
} ct_batch_norm_options;
ct_batch_norm_options ct_batch_norm_defaults(void);

/* x is [batch, channels, ...], and the options' tensors are [channels]. */
ct_tensor ct_batch_norm(ct_tensor x, ct_batch_norm_options options);

CT_END_API

#endif
