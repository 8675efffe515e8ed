#include "kernels/cpu/loops/vector_math.h"
#include "kernels/formulas.h"

#include "kernels/cells.h"

INLINE void run_cell(const Sequence *s, CellPlace at, const Element *recurrent, int64_t spacing) {
    if (s->carry)
        cell_backward(s, at);
    else
        cell_forward(s, at, recurrent, spacing);
}

void PER_TYPE(cells)(const Sequence *sequence, int64_t step, Span rows, Span units, const void *recurrent) {
    const Sequence s = *sequence;
    const int64_t count = units.end - units.first;
    for (int64_t row = rows.first; row < rows.end; row++) {
        const Element *shares =
            s.carry ? s.gates : (const Element *)recurrent + (row - rows.first) * gates_of(s.cell) * count;
        int64_t i = 0;
        for (; i + LANES <= count; i += LANES)
            run_cell(&s, cell_place(&s, step, row, units.first + i, LANES), shares + i, count);
        if (i < count)
            run_cell(&s, cell_place(&s, step, row, units.first + i, (int)(count - i)), shares + i, count);
    }
}
