/* Running sums, products and recurrences. LINE_OTHERS_PRODUCT takes two launches: the products before each
 * element, and then from the other end, with those as a second input. */
#include "cuda/kernels/packet.cuh"

enum { INPUTS = DTYPES >> 8 ? 2 : 1 };

/* As on the CPU, f32 totals run in f64. */
#if INTEGER_VALUES
typedef Value Total;
#else
typedef double Total;
#endif

/* The map from what came before, x, to factor * x + total. An empty stretch is told apart so that it never
 * makes zero times infinity. */
typedef struct {
    Total total, factor;
    int is_empty;
} State;

INLINE State nothing(void) {
    return MAKE(State){KIND != LINE_CUMSUM, 1, true};
}

INLINE State state_of(const Packet *in, int i, int64_t position) {
    Total x = get(&in[1], 1, i);
    return KIND == LINE_RECURRENCE ? MAKE(State){(Total)get(&in[INPUTS], 2, i), x} : MAKE(State){x};
}

INLINE State combine(State a, State b) {
    if (a.is_empty || b.is_empty)
        return a.is_empty ? b : a;
    if (KIND == LINE_RECURRENCE)
        return MAKE(State){b.factor * a.total + b.total, a.factor * b.factor};
    return MAKE(State){KIND == LINE_CUMSUM ? a.total + b.total : a.total * b.total};
}

INLINE void put(Packet *out, const Packet *in, int i, State before, State after) {
    Value result = (Value)(KIND == LINE_OTHERS_PRODUCT ? before.total : after.total);
    set(out, 0, i, KIND == LINE_OTHERS_PRODUCT && INPUTS == 2 ? result * get(&in[INPUTS], 2, i) : result);
}

#include "cuda/kernels/running.cuh"

KERNEL(LineParameters) {
    Line line = line_of(p);
    scan_line(&line);
}
