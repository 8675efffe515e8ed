/* The softmax family. Each step covers the whole panel, so that short lines still fill whole vectors. */
#include "kernels/cpu/loops/fold.h"

static void map_in_place(Row row, Element *values, int64_t count) {
    const void *in[ROLE_COUNT] = {values, values, values, values, values};
    PER_TYPE(pointwise).run(PER_TYPE(pointwise).whole_vectors[row][0], values, in, count);
}

typedef struct {
    Element shifts[PANEL_LINES], totals[PANEL_LINES];
} Sums;

/* Leaves exp(x - shift) in powers, where a line's shift is its maximum, and sums each line. */
static void exponentiate(const Panel *panel, Element *powers, Sums *sums, bool finite_shifts) {
    int64_t length = panel->length;
    for (int64_t line = 0; line < panel->lines; line++) {
        const Element *restrict x = (const Element *)panel->in[0] + line * length;
        Element *restrict out = powers + line * length, shift = fold_line(FOLD_MAX, x, length);
        sums->shifts[line] = shift = finite_shifts && __builtin_isinf(shift) ? 0 : shift;
        for (int64_t i = 0; i < length; i++)
            out[i] = x[i] - shift;
    }
    map_in_place(ROW_exp, powers, panel->lines * length);
    PER_TYPE(fold).of[FOLD_SUM].lines(sums->totals, powers, panel->lines, length, length);
}

static void log_sums(const Panel *panel, Sums *sums, bool finite_shifts) {
    exponentiate(panel, panel->spare, sums, finite_shifts);
    map_in_place(ROW_log, sums->totals, panel->lines);
}

static void scale(Element *values, int64_t count, Element factor) {
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

static void softmax(const Panel *panel) {
    Sums sums;
    exponentiate(panel, panel->out, &sums, false);
    for (int64_t line = 0; line < panel->lines; line++)
        scale((Element *)panel->out + line * panel->length, panel->length, 1 / sums.totals[line]);
}

static void log_softmax(const Panel *panel) {
    Sums sums;
    log_sums(panel, &sums, false);
    for (int64_t line = 0, length = panel->length; line < panel->lines; line++) {
        const Element *restrict x = (const Element *)panel->in[0] + line * length;
        Element *restrict out = (Element *)panel->out + line * length;
        for (int64_t i = 0; i < length; i++)
            out[i] = (x[i] - sums.shifts[line]) - sums.totals[line];
    }
}

static void logsumexp(const Panel *panel) {
    Sums sums;
    log_sums(panel, &sums, true);
    for (int64_t line = 0; line < panel->lines; line++)
        ((Element *)panel->out)[line] = sums.shifts[line] + sums.totals[line];
}

static void cross_entropy(const Panel *panel) {
    const Element *logits = panel->in[0];
    const int64_t *targets = panel->in[1];
    Sums sums;
    log_sums(panel, &sums, false);
    for (int64_t line = 0; line < panel->lines; line++)
        ((Element *)panel->out)[line] =
            sums.totals[line] - (logits[line * panel->length + targets[line]] - sums.shifts[line]);
}

static void cross_entropy_grad(const Panel *panel) {
    const int64_t *targets = panel->in[1];
    const Element *scales = panel->in[2];
    Sums sums;
    exponentiate(panel, panel->out, &sums, false);
    for (int64_t line = 0; line < panel->lines; line++) {
        Element *out = (Element *)panel->out + line * panel->length;
        Element at_target = (out[targets[line]] / sums.totals[line] - 1) * scales[line];
        scale(out, panel->length, scales[line] / sums.totals[line]);
        out[targets[line]] = at_target;
    }
}

const LineLoops PER_TYPE(softmaxes) = {
    [LINE_SOFTMAX] = softmax,
    [LINE_LOG_SOFTMAX] = log_softmax,
    [LINE_LOGSUMEXP] = logsumexp,
    [LINE_CROSS_ENTROPY] = cross_entropy,
    [LINE_CROSS_ENTROPY_GRAD] = cross_entropy_grad,
};
