/* What the parts of the convolution share. */
#pragma once

#include "kernels/cpu/bands.h"
#include "kernels/cpu/cpu.h"

/* A product is made for each group. Where each group has one channel on both sides, all of them make one
 * depthwise product instead. */
typedef struct {
    bool is_depthwise;
    int64_t count, inputs, outputs; /* of products, and of the image's and the output's channels in each */
    int64_t taps;
} Groups;

static inline Groups groups_of(const ConvolutionArgs *args, const Tensor *weight) {
    int64_t inputs = weight->axes[1].size, outputs = weight->axes[0].size / args->groups;
    int64_t taps = args->axes[0].taps * args->axes[1].taps;
    return args->groups > 1 && inputs == 1 && outputs == 1
               ? (Groups){true, 1, args->groups, args->groups, taps}
               : (Groups){false, args->groups, inputs, outputs, taps};
}

enum { MOST_TAPS_ALONG_ROWS = 1024 }; /* each takes a row of memory */

/* With one channel in all, and windows that are side by side, a band's columns can play the channels of a
 * depthwise product. */
static inline bool runs_along_rows(const Groups *groups, int64_t step) {
    return groups->count * groups->inputs * groups->outputs == 1 && step == 1 &&
           groups->taps <= MOST_TAPS_ALONG_ROWS;
}

/* On f32 or f64 operands. */
ct_status convolve_with(const GemmLoops *loops, const Launch *launch);
ct_status make_weight(const GemmLoops *loops, const Launch *launch);
ct_status window_is_too_large(const Launch *launch);
