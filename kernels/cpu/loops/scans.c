/* Line loops that run from the start of a line to its end, carrying their state from stretch to stretch. */
#include "kernels/cpu/loops/fold.h"

/* f32 totals run in f64, since a running sum cannot be pairwise. */
#if INTEGER_VALUES
typedef Element Total;
#define CARRIED(carry) (*(Total *)&(carry)->integer)
#else
typedef double Total;
#define CARRIED(carry) ((carry)->real)
#endif

INLINE void running_total(const Panel *panel, LineKind kind) {
    for (int64_t line = 0, length = panel->length; line < panel->lines; line++) {
        const Element *x = (const Element *)panel->in[0] + line * length;
        const Element *terms = (const Element *)panel->in[kind == LINE_RECURRENCE] + line * length;
        Element *out = (Element *)panel->out + line * length;
        Total total = panel->start ? CARRIED(&panel->carry[line]) : (Total)(out[0] = terms[0]);
        for (int64_t i = panel->start ? 0 : 1; i < length; i++) {
            if (kind == LINE_CUMSUM)
                total += (Total)x[i];
            else if (kind == LINE_CUMPROD)
                total *= (Total)x[i];
            else
                total = (Total)x[i] * total + (Total)terms[i];
            out[i] = (Element)total;
        }
        CARRIED(&panel->carry[line]) = total;
    }
}

INLINE bool beats(Fold fold, Element challenger, Element best) {
    return !is_nan(best) &&
           (is_nan(challenger) || (fold == FOLD_MAX ? challenger > best : challenger < best));
}

/* The extreme is found with vectors, and looked for only in the stretches that improve on it. */
INLINE void first_extreme(const Panel *panel, Fold fold) {
    for (int64_t line = 0; line < panel->lines; line++) {
        const Element *x = (const Element *)panel->in[0] + line * panel->length;
        Carry *carry = &panel->carry[line];
        Element extreme = fold_line(fold, x, panel->length);
        if (panel->start == 0 || beats(fold, extreme, (Element)CARRIED(carry))) {
            int64_t i = 0;
            while (i + LANES <= panel->length && !any((load(x + i) == extreme) | nan_lanes(load(x + i))))
                i += LANES;
            while (x[i] != extreme && !is_nan(x[i]))
                i++;
            CARRIED(carry) = (Total)extreme;
            carry->position = panel->start + i;
        }
        ((int64_t *)panel->out)[line] = carry->position;
    }
}

INLINE void running_extreme(const Panel *panel, Fold fold) {
    for (int64_t line = 0, length = panel->length; line < panel->lines; line++) {
        const Element *x = (const Element *)panel->in[0] + line * length;
        int64_t *out = (int64_t *)panel->out + line * length;
        Carry *carry = &panel->carry[line];
        Element best = panel->start ? (Element)CARRIED(carry) : x[0];
        int64_t position = panel->start ? carry->position : 0;
        for (int64_t i = 0; i < length; i++) {
            if (!beats(fold, best, x[i]))
                best = x[i], position = panel->start + i;
            out[i] = position;
        }
        CARRIED(carry) = (Total)best;
        carry->position = position;
    }
}

#define SPECIALISE(name, function, constant) \
    static void name(const Panel *panel) {   \
        function(panel, constant);           \
    }
SPECIALISE(cumsum, running_total, LINE_CUMSUM)
SPECIALISE(cumprod, running_total, LINE_CUMPROD)
SPECIALISE(recurrence, running_total, LINE_RECURRENCE)
SPECIALISE(argmax, first_extreme, FOLD_MAX)
SPECIALISE(argmin, first_extreme, FOLD_MIN)
SPECIALISE(arg_cummax, running_extreme, FOLD_MAX)
SPECIALISE(arg_cummin, running_extreme, FOLD_MIN)

const LineLoops PER_TYPE(scans) = {
    [LINE_CUMSUM] = cumsum,         [LINE_CUMPROD] = cumprod, [LINE_RECURRENCE] = recurrence,
    [LINE_ARGMAX] = argmax,         [LINE_ARGMIN] = argmin,   [LINE_ARG_CUMMAX] = arg_cummax,
    [LINE_ARG_CUMMIN] = arg_cummin,
};
