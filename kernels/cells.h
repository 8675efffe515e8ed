/* One step of an LSTM or a GRU, for some units of one row. The includer provides what pooling.h needs. */
#pragma once

#include "kernels/layers.h"

/* Where the units are in the arrays of one step: of states, and of gates. */
typedef struct {
    int64_t state, next_state, gate, carry;
    int lanes;
} CellPlace;

INLINE CellPlace cell_place(const Sequence *s, int64_t step, int64_t row, int64_t unit, int lanes) {
    CellPlace at;
    at.carry = row * s->width + unit;
    at.state = step * s->batch * s->width + at.carry, at.next_state = at.state + s->batch * s->width;
    at.gate = (step * s->batch + row) * gates_of(s->cell) * s->width + unit;
    at.lanes = lanes;
    return at;
}

#define READ(array, index) load_some((const Element *)(array) + (index), at.lanes)
#define WRITE(array, index, value) store_some((Element *)(array) + (index), value, at.lanes)
#define GATE(number) (at.gate + (number)*s->width)

/* recurrent has the state's share of the gates, `spacing` apart. */
INLINE void cell_forward(const Sequence *s, CellPlace at, const Element *recurrent, int64_t spacing) {
    Value first = sigmoid(READ(s->gates, GATE(0)) + READ(recurrent, 0));
    Value second = sigmoid(READ(s->gates, GATE(1)) + READ(recurrent, spacing));
    Value shared = READ(recurrent, 2 * spacing);
    Value candidate = tanh(READ(s->gates, GATE(2)) + (s->cell == CELL_LSTM ? shared : first * shared));
    if (s->cell == CELL_LSTM) {
        Value output = sigmoid(READ(s->gates, GATE(3)) + READ(recurrent, 3 * spacing));
        Value memory = second * READ(s->memory, at.state) + first * candidate;
        WRITE(s->gates, GATE(3), output);
        WRITE(s->memory, at.next_state, memory);
        WRITE(s->states, at.next_state, output * tanh(memory));
    } else {
        WRITE(s->memory, at.next_state, shared);
        WRITE(s->states, at.next_state, candidate + second * (READ(s->states, at.state) - candidate));
    }
    WRITE(s->gates, GATE(0), first);
    WRITE(s->gates, GATE(1), second);
    WRITE(s->gates, GATE(2), candidate);
}

/* Leaves in the carry what reaches the earlier state other than through the gates. */
INLINE void cell_backward(const Sequence *s, CellPlace at) {
    const int64_t second_carry = at.carry + s->batch * s->width;
    Value slope = READ(s->carry, at.carry) + READ(s->state_slopes, at.next_state);
    Value first = READ(s->gates, GATE(0)), second = READ(s->gates, GATE(1)),
          candidate = READ(s->gates, GATE(2));
    Value memory = READ(s->memory, at.next_state), by_first, by_second, by_candidate;
    if (s->cell == CELL_LSTM) {
        Value output = READ(s->gates, GATE(3)), squashed = tanh(memory);
        Value by_memory = READ(s->carry, second_carry) + slope * output * (1 - squashed * squashed);
        by_first = by_memory * candidate * (first * (1 - first));
        by_second = by_memory * READ(s->memory, at.state) * (second * (1 - second));
        by_candidate = by_memory * first * (1 - candidate * candidate);
        WRITE(s->input_slopes, GATE(3), slope * squashed * (output * (1 - output)));
        WRITE(s->carry, second_carry, by_memory * second);
        WRITE(s->carry, at.carry, constant(0));
    } else {
        by_candidate = slope * (1 - second) * (1 - candidate * candidate);
        by_first = by_candidate * memory * (first * (1 - first));
        by_second = slope * (READ(s->states, at.state) - candidate) * (second * (1 - second));
        WRITE(s->recurrent_slopes, GATE(0), by_first);
        WRITE(s->recurrent_slopes, GATE(1), by_second);
        WRITE(s->recurrent_slopes, GATE(2), by_candidate * first);
        WRITE(s->carry, at.carry, slope * second);
    }
    WRITE(s->input_slopes, GATE(0), by_first);
    WRITE(s->input_slopes, GATE(1), by_second);
    WRITE(s->input_slopes, GATE(2), by_candidate);
}

#undef READ
#undef WRITE
#undef GATE
