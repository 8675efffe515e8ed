/* Layers with PyTorch's parameter names, shapes and first values, so that a state_dict passes between the
 * two. Each registers its tensors as NAME.weight and so on, or without a prefix if the name is "". A layer is
 * a plain value whose handles the model owns. After a failure they are NULL, and using the layer keeps that
 * error. */
#ifndef COTAN_LAYERS_H
#define COTAN_LAYERS_H

#include <cotan/convolution.h>
#include <cotan/model.h>
#include <cotan/sequence.h>

CT_BEGIN_API

typedef struct {
    ct_conv_options conv;
    bool bias;      /* true */
    ct_dtype dtype; /* CT_F32 */
} ct_conv_layer_options;
ct_conv_layer_options ct_conv_layer_defaults(void);

typedef struct {
    ct_tensor weight, bias;
    ct_conv_options options;
    bool transposed;
} ct_conv_layer;

/* size has one number for both axes, or one for each. */
ct_conv_layer ct_model_add_conv1d(ct_model *model, const char *name, int64_t in, int64_t out, int64_t size,
                                  ct_conv_layer_options options);
ct_conv_layer ct_model_add_conv2d(ct_model *model, const char *name, int64_t in, int64_t out, ct_dims size,
                                  ct_conv_layer_options options);
ct_conv_layer ct_model_add_conv_transpose2d(ct_model *model, const char *name, int64_t in, int64_t out,
                                            ct_dims size, ct_conv_layer_options options);
ct_tensor ct_conv_forward(ct_conv_layer layer, ct_tensor x);

#define CT_USUAL_EPSILON (-1.0)
typedef struct {
    double epsilon;  /* CT_USUAL_EPSILON: 1e-5, or for an RMS norm that of f32 or f64 */
    double momentum; /* 0.1; of a batch norm's running statistics */
    bool affine;     /* true: it has a weight and, unless it is an RMS norm, a bias */
    ct_dtype dtype;  /* CT_F32 */
} ct_norm_options;
ct_norm_options ct_norm_defaults(void);

typedef struct {
    enum { CT_LAYER_NORM, CT_RMS_NORM, CT_BATCH_NORM } kind;
    ct_tensor weight, bias, running_mean, running_var,
        num_batches_tracked; /* CT_NONE for those that it lacks */
    int64_t size;
    double epsilon, momentum;
    const ct_model *model; /* whose mode a batch norm follows */
} ct_norm_layer;

/* The first two work on x's last dim, and a batch norm on dim 1, of any rank. */
ct_norm_layer ct_model_add_layer_norm(ct_model *model, const char *name, int64_t size,
                                      ct_norm_options options);
ct_norm_layer ct_model_add_rms_norm(ct_model *model, const char *name, int64_t size, ct_norm_options options);
ct_norm_layer ct_model_add_batch_norm(ct_model *model, const char *name, int64_t channels,
                                      ct_norm_options options);
ct_tensor ct_norm_forward(ct_norm_layer layer, ct_tensor x);

typedef struct {
    int64_t padding_index; /* CT_NO_PADDING; that row starts as zeros and stays so */
    ct_dtype dtype;        /* CT_F32 */
} ct_embedding_options;
ct_embedding_options ct_embedding_defaults(void);

typedef struct {
    ct_tensor weight;
    int64_t padding_index;
} ct_embedding_layer;
ct_embedding_layer ct_model_add_embedding(ct_model *model, const char *name, int64_t count, int64_t width,
                                          ct_embedding_options options);
ct_tensor ct_embedding_forward(ct_embedding_layer layer, ct_tensor index);

#define CT_MAX_RNN_LAYERS 16
typedef struct {
    int layers;                      /* 1 */
    bool bias;                       /* true */
    bool bidirectional, batch_first; /* false */
    double dropout;                  /* 0; between layers, in training */
    ct_dtype dtype;                  /* CT_F32 */
} ct_rnn_options;
ct_rnn_options ct_rnn_defaults(void);

typedef struct {
    ct_rnn_weights weights[2 * CT_MAX_RNN_LAYERS]; /* each layer's directions in turn */
    ct_rnn_options options;
    bool is_lstm;
    const ct_model *model;
} ct_rnn_layer;
ct_rnn_layer ct_model_add_lstm(ct_model *model, const char *name, int64_t in, int64_t hidden,
                               ct_rnn_options options);
ct_rnn_layer ct_model_add_gru(ct_model *model, const char *name, int64_t in, int64_t hidden,
                              ct_rnn_options options);
/* As ct_lstm, but the states are [layers * directions, batch, hidden]. */
ct_tensor ct_rnn_forward(const ct_rnn_layer *layer, ct_tensor x, ct_rnn_state *state);

CT_END_API

#endif
