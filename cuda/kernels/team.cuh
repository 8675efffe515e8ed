/* Combining the states of a team's threads, in an order that the team's shape fixes. The includer defines
 * State and combine(), which need not commute. Every thread of the block must make the same calls. */
#pragma once

#include "cuda/kernels/device.cuh"

enum { STATE_WORDS = sizeof(State) / sizeof(uint32_t) };

INLINE int member_number(Team team) {
    return (int)(threadIdx.x / team.spacing % team.members);
}

INLINE int64_t team_number(Team team) {
    unsigned in_block =
        threadIdx.x / (team.spacing * team.members) * team.spacing + threadIdx.x % team.spacing;
    return (int64_t)blockIdx.x * (blockDim.x / team.members) + in_block;
}

/* The state of the thread whose number differs in one bit. */
INLINE State exchange(State state, int bit) {
    __shared__ uint32_t shelf[STATE_WORDS][BLOCK_THREADS];
    uint32_t words[STATE_WORDS];
    memcpy(words, &state, sizeof state);
    if (bit < WARP) {
        EACH (i, STATE_WORDS)
            words[i] = __shfl_xor_sync(~0U, words[i], bit);
    } else {
        EACH (i, STATE_WORDS)
            shelf[i][threadIdx.x] = words[i];
        __syncthreads();
        EACH (i, STATE_WORDS)
            words[i] = shelf[i][threadIdx.x ^ bit];
        __syncthreads();
    }
    memcpy(&state, words, sizeof state);
    return state;
}

/* Gives every member the total. The earlier members' states are put in front of *before. */
INLINE State team_scan(Team team, State total, State *before) {
    for (int bit = team.spacing; bit < team.spacing * team.members; bit *= 2) {
        State other = exchange(total, bit);
        bool is_later = threadIdx.x & bit;
        if (is_later)
            *before = combine(other, *before);
        total = is_later ? combine(other, total) : combine(total, other);
    }
    return total;
}

INLINE State team_total(Team team, State state) {
    State unused = state;
    return team_scan(team, state, &unused);
}
