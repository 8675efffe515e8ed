/* Ops for sequences, on floats: embeddings, attention and recurrent cells. */
#ifndef COTAN_SEQUENCE_H
#define COTAN_SEQUENCE_H

#include <cotan/types.h>

CT_BEGIN_API

/* The rows of weight, [count, width], that an index of any shape names. The row padding_index gets no
 * gradient. */
#define CT_NO_PADDING (-1)
ct_tensor ct_embedding(ct_tensor index, ct_tensor weight, int64_t padding_index);

#define CT_USUAL_SCALE (-1.0)
typedef struct {
    ct_tensor mask; /* CT_NONE; broadcasts to [..., queries, keys]. A bool says what is seen, and a float is
                       added */
    bool causal;    /* false; query i sees keys 0 to i */
    double scale;   /* CT_USUAL_SCALE, for 1 / sqrt(depth) */
    double dropout; /* 0; of the probabilities */
} ct_attention_options;
ct_attention_options ct_attention_defaults(void);

/* softmax(scale * q x k' + mask) x v. q is [..., queries, depth], k [..., keys, depth] and v [..., keys,
 * any]; the batch dims broadcast. A query that sees no key gives zeros. Memory is linear in the lengths,
 * except with dropout, a tracked mask, or a second derivative. */
ct_tensor ct_scaled_dot_product_attention(ct_tensor q, ct_tensor k, ct_tensor v,
                                          ct_attention_options options);

typedef struct {
    ct_tensor positions; /* CT_NONE, for 0, 1, 2...; broadcasts to x's shape without its last dim */
    double base;         /* 10000 */
    bool interleaved; /* false: element i pairs with i + depth / 2, as in Llama. True: with its neighbour */
} ct_rotary_options;
ct_rotary_options ct_rotary_defaults(void);

/* Turns pair i of x, [..., length, depth], by the angle position * base^(-2i / depth). x has at most 7 dims.
 */
ct_tensor ct_rotary_embedding(ct_tensor x, ct_rotary_options options);

/* PyTorch's layout: [gates * hidden, inputs], [gates * hidden, hidden], and two of [gates * hidden] or
 * CT_NONE. */
typedef struct {
    ct_tensor weight_ih, weight_hh, bias_ih, bias_hh;
} ct_rnn_weights;

/* CT_NONE stands for zeros. A GRU has no cell. */
typedef struct {
    ct_tensor hidden, cell;
} ct_rnn_state;

/* One layer in one direction, from x, [steps, batch, inputs], to [steps, batch, hidden]. Unless state is
 * NULL, it has the first state, [batch, hidden], and gets new handles to the last. A failure leaves it alone.
 */
ct_tensor ct_lstm(ct_tensor x, ct_rnn_weights weights, ct_rnn_state *state);
ct_tensor ct_gru(ct_tensor x, ct_rnn_weights weights, ct_rnn_state *state);

CT_END_API

#endif
