/* A scan along a line. Besides what line.cuh needs, the includer defines put(), which makes one result from
 * the states before and after its element. */
#pragma once

#include "cuda/kernels/line.cuh"

INLINE void scan_line(const Line *line) {
    const LineParameters *p = line->p;
    State carried = p->segments > 1 && !p->summarises ? merged_summaries(line, line->segment) : nothing();
    /* All the block's threads go round equally often, whatever is left of their own segments. */
    for (int64_t done = 0; done < p->segment_length; done += line->step) {
        int64_t position = line->first + done;
        Packet in[1 + INPUTS], out;
        State own = nothing(), before = nothing();
        if (position < line->end) {
            load_inputs(line, position, in);
            own = run_state(line, position, in);
        }
        State total = team_scan(p->team, own, &before);
        before = combine(carried, before);
        carried = combine(carried, total);
        if (p->summarises || position >= line->end)
            continue;
        EACH (i, WIDTH) {
            State after = combine(before, state_of(in, i, position + i));
            put(&out, in, i, before, after);
            before = after;
        }
        store_result(line, position, &out);
    }
    if (p->summarises)
        save_summary(line, carried);
}
