/* Pooling for some channels of one pixel. Besides the vocabulary of formulas.h, the includer provides INLINE,
 * Element, load_some() and store_some(). */
#pragma once

#include "kernels/layers.h"

INLINE int64_t taps_counted(const WindowAxis *axis, int64_t window, bool counts_padding) {
    int64_t margin = counts_padding ? axis->padding : 0, first = tap_place(axis, window, 0),
            end = first + axis->taps;
    return (end < axis->size + margin ? end : axis->size + margin) - (first > -margin ? first : -margin);
}

INLINE Element taps_averaged(const PoolArgs *args, int64_t row, int64_t column) {
    return (Element)(taps_counted(&args->axes[0], row, args->counts_padding) *
                     taps_counted(&args->axes[1], column, args->counts_padding));
}

/* A pixel of the result, and the taps or windows that bear on it. */
typedef struct {
    int64_t image, row, column;
    Span rows, columns;
} PoolPixel;

INLINE void pool_window(const Pooling *p, PoolKind kind, bool chooses, const PoolPixel *at, int64_t channel,
                        int lanes) {
    const WindowAxis *down = &p->args.axes[0], *across = &p->args.axes[1];
    const int64_t place =
        ((at->image * down->windows + at->row) * across->windows + at->column) * p->channels + channel;
    Value result = constant(0), choice = constant(-1);
    if (kind == POOL_MAX)
        result = -1 / result,
        choice = constant(at->rows.first < at->rows.end && at->columns.first < at->columns.end
                              ? K(at->rows.first * across->taps + at->columns.first)
                              : K(-1));
    else if (chooses)
        choice = load_some((const Element *)p->choices + place, lanes);
    for (int64_t i = at->rows.first; i < at->rows.end; i++) {
        const Element *line =
            (const Element *)p->in + channel +
            (at->image * down->size + tap_place(down, at->row, i)) * across->size * p->channels;
        for (int64_t j = at->columns.first; j < at->columns.end; j++) {
            Value x = load_some(line + tap_place(across, at->column, j) * p->channels, lanes);
            Value tap = constant(K((int)(i * across->taps + j)));
            if (kind == POOL_MAX) {
                Mask wins = (x > result) | nan_lanes(x);
                result = where(wins, x, result), choice = where(wins, tap, choice);
            } else {
                result = chooses ? where(choice == tap, x, result) : result + x;
            }
        }
    }
    if (kind == POOL_MAX)
        store_some((Element *)p->choices + place, choice, lanes);
    store_some((Element *)p->out + place,
               chooses ? result : result / taps_averaged(&p->args, at->row, at->column), lanes);
}

INLINE void spread_windows(const Pooling *p, bool chooses, const PoolPixel *at, int64_t channel, int lanes) {
    const WindowAxis *down = &p->args.axes[0], *across = &p->args.axes[1];
    Value total = constant(0);
    for (int64_t row = at->rows.first; row < at->rows.end; row++) {
        const int64_t i = tap_at(down, row, at->row);
        for (int64_t column = at->columns.first; i >= 0 && column < at->columns.end; column++) {
            const int64_t j = tap_at(across, column, at->column);
            const int64_t place =
                ((at->image * down->windows + row) * across->windows + column) * p->channels + channel;
            Value x = load_some((const Element *)p->in + place, lanes);
            if (!chooses)
                total += x / taps_averaged(&p->args, row, column);
            else if (j >= 0)
                total += where(load_some((const Element *)p->choices + place, lanes) ==
                                   K((int)(i * across->taps + j)),
                               x, 0);
        }
    }
    const int64_t place =
        ((at->image * down->size + at->row) * across->size + at->column) * p->channels + channel;
    store_some((Element *)p->out + place, total, lanes);
}

INLINE void pool_pixel(const Pooling *p, PoolKind kind, bool chooses, const PoolPixel *at, int64_t channel,
                       int lanes) {
    if (kind == POOL_SPREAD)
        spread_windows(p, chooses, at, channel, lanes);
    else
        pool_window(p, kind, chooses, at, channel, lanes);
}
