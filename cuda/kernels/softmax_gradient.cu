/* The gradients of softmax and log-softmax, from the result and its gradient. */
#include "cuda/kernels/packet.cuh"

enum { INPUTS = 2, RESULT = 1, GRADIENT };

typedef Value State;

INLINE State nothing(void) {
    return 0;
}

INLINE State state_of(const Packet *in, int i, int64_t position) {
    Value g = get(&in[GRADIENT], GRADIENT, i);
    return KIND == LINE_SOFTMAX_GRAD ? g * get(&in[RESULT], RESULT, i) : g;
}

INLINE State combine(State a, State b) {
    return a + b;
}

#include "cuda/kernels/line.cuh"

KERNEL(LineParameters) {
    Line line = line_of(p);
    Value total;
    if (!line_total(&line, &total))
        return;
    for (int64_t position = line.first; position < line.end; position += line.step) {
        Packet in[1 + INPUTS], out;
        load_inputs(&line, position, in);
        EACH (i, WIDTH) {
            Value y = get(&in[RESULT], RESULT, i), g = get(&in[GRADIENT], GRADIENT, i);
            set(&out, 0, i, KIND == LINE_SOFTMAX_GRAD ? y * (g - total) : g - exp(y) * total);
        }
        store_result(&line, position, &out);
    }
}
