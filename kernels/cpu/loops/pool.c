#include "kernels/cpu/loops/vector.h"

#include "kernels/pooling.h"

/* The copy of the arguments is one that no store can change. */
INLINE void pool_row(Pooling p, PoolKind kind, bool chooses, PoolPixel at, const Span *column_spans) {
    const int64_t columns = kind == POOL_SPREAD ? p.args.axes[1].size : p.args.axes[1].windows;
    at.rows = kind == POOL_SPREAD ? windows_around(p.args.axes, at.row) : taps_inside(p.args.axes, at.row);
    for (at.column = 0; at.column < columns; at.column++) {
        at.columns = column_spans[at.column];
        if (p.channels < LANES)
            pool_pixel(&p, kind, chooses, &at, 0, (int)p.channels);
        /* The last vector overlaps the one before it. */
        for (int64_t channel = 0; p.channels >= LANES && channel < p.channels; channel += LANES)
            pool_pixel(&p, kind, chooses, &at, min64(channel, p.channels - LANES), LANES);
    }
}

void PER_TYPE(pool)(const Pooling *p, int64_t image, int64_t row, const Span *column_spans) {
    PoolPixel at = {image, row};
    if (p->args.kind == POOL_MAX)
        pool_row(*p, POOL_MAX, true, at, column_spans);
    else if (p->args.kind == POOL_TAKE)
        pool_row(*p, POOL_TAKE, p->choices != NULL, at, column_spans);
    else if (p->choices)
        pool_row(*p, POOL_SPREAD, true, at, column_spans);
    else
        pool_row(*p, POOL_SPREAD, false, at, column_spans);
}
