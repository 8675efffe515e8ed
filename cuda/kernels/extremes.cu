/* The position of a line's extreme, or of its running one. */
#include "cuda/kernels/packet.cuh"

enum {
    INPUTS = 1,
    RUNS = KIND == LINE_ARG_CUMMAX || KIND == LINE_ARG_CUMMIN,
    LARGEST = KIND == LINE_ARGMAX || KIND == LINE_ARG_CUMMAX,
};

typedef struct {
    int64_t position; /* -1 for none */
    Value value;
} State;

INLINE State nothing(void) {
    return MAKE(State){-1};
}

INLINE State state_of(const Packet *in, int i, int64_t position) {
    return MAKE(State){position, get(&in[1], 1, i)};
}

INLINE bool beats(Value challenger, Value best) {
    return !is_nan(best) && (is_nan(challenger) || (LARGEST ? challenger > best : challenger < best));
}

/* Of equals, the first is the extreme, but the latest is the running one. */
INLINE State combine(State a, State b) {
    if (a.position < 0 || b.position < 0)
        return a.position < 0 ? b : a;
    bool prefers_b = RUNS ? b.position > a.position : b.position < a.position;
    return (prefers_b ? !beats(a.value, b.value) : beats(b.value, a.value)) ? b : a;
}

INLINE void put(Packet *out, const Packet *in, int i, State before, State after) {
    out->words[i] = (uint64_t)after.position;
}

#include "cuda/kernels/running.cuh"

KERNEL(LineParameters) {
    Line line = line_of(p);
    State best;
    if (RUNS)
        scan_line(&line);
    else if (line_total(&line, &best) && line.is_leader)
        ((int64_t *)p->operands[0].data)[line.offsets[0]] = best.position;
}
