/* What the layers' kernels compute. Unless more is said, all their float operands have one dtype. */
#pragma once

#include "kernels/arguments.h"

typedef struct {
    int64_t first, end;
} Span;

/* Tap k of window i lies at i * stride - padding + k * dilation in the image. */
typedef struct {
    int64_t taps, stride, padding, dilation;
    int64_t size, windows; /* of the image, and how many there are */
} WindowAxis;

static inline int64_t tap_place(const WindowAxis *axis, int64_t window, int64_t tap) {
    return window * axis->stride - axis->padding + tap * axis->dilation;
}

/* The i from 0 to count - 1 for which low <= i * step <= high. */
static inline Span multiples_between(int64_t low, int64_t high, int64_t step, int64_t count) {
    Span span = {low > 0 ? (low + step - 1) / step : 0, high < 0 ? 0 : high / step + 1};
    span.end = span.end < count ? span.end : count;
    return span;
}

/* The taps of a window that are inside the image. */
static inline Span taps_inside(const WindowAxis *axis, int64_t window) {
    int64_t start = tap_place(axis, window, 0);
    return multiples_between(-start, axis->size - 1 - start, axis->dilation, axis->taps);
}

/* The windows whose first and last taps enclose a place. */
static inline Span windows_around(const WindowAxis *axis, int64_t place) {
    int64_t high = place + axis->padding;
    return multiples_between(high - (axis->taps - 1) * axis->dilation, high, axis->stride, axis->windows);
}

/* The tap of such a window that is at the place, or -1. */
static inline int64_t tap_at(const WindowAxis *axis, int64_t window, int64_t place) {
    int64_t distance = place - tap_place(axis, window, 0);
    return axis->dilation == 1 ? distance : distance % axis->dilation ? -1 : distance / axis->dilation;
}

/* KERNEL_CONVOLUTION ties an image [N, C, H, W], a weight [O, C / groups, KH, KW] and an output [N, O, OH,
 * OW] together. It makes one of them from the other two, which `in` holds in that order: the output by
 * convolving, and the others as its gradients. A third input is a contiguous bias for each channel. An image
 * or output that it makes is dense with its channels last. */
typedef enum { CONVOLVED_IMAGE, CONVOLVED_WEIGHT, CONVOLVED_OUTPUT } Convolved;
typedef struct {
    Convolved makes;
    WindowAxis axes[2];
    int64_t groups;
} ConvolutionArgs;

/* KERNEL_POOL, between an image and its windows. All operands are f32 or f64, and dense with their channels
 * last. in[1], if there is one, has the number of one tap for each window. Without it, the taps are averaged.
 */
typedef enum {
    POOL_MAX,   /* writes in[1] too */
    POOL_TAKE,  /* from the image to the windows */
    POOL_SPREAD /* the reverse, which is its gradient */
} PoolKind;
typedef struct {
    PoolKind kind;
    WindowAxis axes[2];
    bool counts_padding; /* in an average */
} PoolArgs;

/* The same as addresses. */
typedef struct {
    PoolArgs args;
    int64_t channels;
    void *out, *choices;
    const void *in;
} Pooling;

/* KERNEL_NORM, on row-major floats. x is [rows, n], and stats [rows, 2]: a mean and an inverse deviation.
 * g and a result of x's shape have x's dtype. All else has its compute dtype. */
typedef enum {
    NORM_ROWS,      /* from x, a bias and a weight; writes stats */
    NORM_ROWS_GRAD, /* x's gradient, from x, the result's gradient g, the weight and stats */
    NORM_COLUMNS,   /* (x - centre) * weight + bias, from x and the bias, weight and centre of each column */
    NORM_COLUMNS_GRAD, /* g * gain + x * slope + offset, from x, g and one vector of those three in turn */
    NORM_ROW_SUMS,     /* [2, n]: the columns' sums of g * normalised x and of g, from x, g and stats */
    NORM_COLUMN_SUMS,  /* likewise of g * (x - centre) and of g, from x, g and a centre for each column */
    NORM_SQUARES       /* the same with x - centre for g, from x, x again and the centre */
} NormKind;

static inline bool makes_sums(NormKind kind) {
    return kind >= NORM_ROW_SUMS;
}

typedef struct {
    NormKind kind;
    bool centres; /* an RMS norm does not, and its means are zero */
    double epsilon;
} NormArgs;

/* KERNEL_ATTENTION: out = softmax(scale * q x k' + mask) x v, where a row that sees no key gives zeros. in
 * holds q, k and v, then the mask if there is one. All have the same batch dims, and all but the mask have
 * contiguous rows. A bool mask selects. For the gradients, g follows the mask; out is then q's, and k's and
 * v's are written, all three in the compute dtype. */
enum { QUERIES, KEYS, VALUES, ATTENTION_MASK };
typedef struct {
    double scale;
    bool causal, masked;
} AttentionArgs;

/* KERNEL_RECURRENT runs a cell over T steps, for B rows of H units with G gates each. Its operands are f32 or
 * f64, and row-major but for in[0], the state's weight [G * H, H]. Forward, out is the states [T + 1 or more,
 * B, H], of which the first is given. in[1] is the state's bias. It writes over in[2], the gates [T, B, G *
 * H], which start as the inputs' share, and in[3], the memory [T + 1, B, H]. That is an LSTM's cell states,
 * of which the first is given, or the state's share of a GRU's third gate. Backward, in[1] to in[4] are the
 * states, their gradient, the gates and the memory. out is the gradient of the inputs' share. It writes
 * in[5], that of the state's share, which for an LSTM is out again, and in[6], the carry [2, B, H]: gradients
 * of the last state and cell state, which become those of the first. */
typedef enum { CELL_LSTM, CELL_GRU } Cell;

static inline int gates_of(Cell cell) {
    return cell == CELL_LSTM ? 4 : 3;
}

/* The same as addresses. Forward, the gradients are NULL. */
typedef struct {
    Cell cell;
    int64_t steps, batch, width;
    void *states, *gates, *memory;
    void *state_slopes, *input_slopes, *recurrent_slopes, *carry;
} Sequence;
