/* A team's walk along one segment of a line. The includer defines State, nothing(), combine(), and state_of()
 * for one element. */
#pragma once

#include "cuda/kernels/team.cuh"

typedef char summary_fits[sizeof(State) <= SUMMARY_BYTES ? 1 : -1];

typedef struct {
    const LineParameters *p;
    int64_t number, segment, offsets[PLAN_OPERANDS];
    int64_t first, end; /* this thread's first position, and the segment's end */
    int64_t step;
    bool is_idle, is_leader;
} Line;

INLINE Line line_of(const LineParameters *p) {
    Line line = {p};
    int member = member_number(p->team);
    line.segment = team_number(p->team);
    line.is_idle = line.segment >= p->teams;
    line.is_leader = !line.is_idle && member == 0;
    line.number = take_digit(&line.segment, p->count);
    add_offsets(&p->lines, 0, line.number, line.offsets);
    line.first = line.segment * p->segment_length + member * WIDTH;
    line.end = line.is_idle ? 0 : smaller(p->length, (line.segment + 1) * p->segment_length);
    line.step = p->team.members * WIDTH;
    return line;
}

INLINE int64_t place_in(const Line *line, int operand, int64_t position) {
    return line->offsets[operand] + position * line->p->strides[operand];
}

INLINE Value element_of(const Line *line, int operand, int64_t position) {
    return get(line->p->operands[operand].data, operand, place_in(line, operand, position));
}

INLINE int run_length(const Line *line, int64_t position) {
    return position < line->end ? (int)smaller(WIDTH, line->end - position) : 0;
}

/* Loads the first INPUTS inputs, each into the packet of its operand's number. */
INLINE void load_inputs(const Line *line, int64_t position, Packet *in) {
    EACH (input, INPUTS) {
        in[1 + input] = load_run(line->p->operands[1 + input], 1 + input, place_in(line, 1 + input, position),
                                 line->p->strides[1 + input], run_length(line, position));
    }
}

INLINE void store_result(const Line *line, int64_t position, Packet *out) {
    store_run(line->p->operands[0], 0, place_in(line, 0, position), line->p->strides[0],
              run_length(line, position), out);
}

INLINE State run_state(const Line *line, int64_t position, const Packet *in) {
    State state = state_of(in, 0, position);
    EACH (i, WIDTH) {
        if (i > 0 && position + i < line->end)
            state = combine(state, state_of(in, i, position + i));
    }
    return state;
}

INLINE void save_summary(const Line *line, State state) {
    if (line->is_leader)
        ((State *)line->p->summaries)[line->number * line->p->segments + line->segment] = state;
}

/* Of the line's first `count` segments. */
INLINE State merged_summaries(const Line *line, int64_t count) {
    const LineParameters *p = line->p;
    const State *summaries = (const State *)p->summaries + line->number * p->segments;
    int64_t share = (count + p->team.members - 1) / p->team.members, first = member_number(p->team) * share;
    State state = nothing();
    for (int64_t i = first; !line->is_idle && i < smaller(count, first + share); i++)
        state = combine(state, summaries[i]);
    return team_total(p->team, state);
}

/* The whole line's state, where combine() commutes. False if this thread has no more to do. */
INLINE bool line_total(const Line *line, State *total) {
    if (line->p->segments > 1 && !line->p->summarises) {
        *total = merged_summaries(line, line->p->segments);
        return !line->is_idle;
    }
    State state = nothing();
    for (int64_t position = line->first; position < line->end; position += line->step) {
        Packet in[1 + INPUTS];
        load_inputs(line, position, in);
        state = combine(state, run_state(line, position, in));
    }
    *total = team_total(line->p->team, state);
    if (line->p->summarises)
        save_summary(line, *total);
    return !line->is_idle && !line->p->summarises;
}
