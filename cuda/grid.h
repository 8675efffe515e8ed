/* How work is spread over threads. It follows from shapes alone, so every GPU sums in the same order. */
#pragma once

#include "cuda/program.h"

/* Cuts the sweep's finished plan into runs of this many elements. */
void sweep_cut(Sweep *sweep, int width);
/* The same, in bands if an operand is transposed. It may reorder the outer levels. */
void sweep_cut_in_bands(Sweep *sweep, int width);

/* Teams for some items, each of which takes a number of steps. */
typedef struct {
    Team team;
    int block_threads;
    int64_t splits, steps_per_split; /* of an item, each with a team of its own */
} Staffing;

/* Neighbouring threads take `beside` neighbouring items if that is above 1, and neighbouring steps if not. */
Staffing staff(int64_t items, int64_t steps, int64_t beside, int64_t most_splits);

static inline bool launch_teams(Gpu *gpu, const Variant *variant, const Staffing *staffing, int64_t teams,
                                const void *parameters) {
    return launch_blocks(gpu, variant, ceil_div(teams * staffing->team.members, staffing->block_threads),
                         staffing->block_threads, parameters);
}

/* The least power of two that reaches n. */
static inline int64_t power_above(int64_t n) {
    return n <= 1 ? 1 : 1LL << (64 - __builtin_clzll((uint64_t)n - 1));
}
