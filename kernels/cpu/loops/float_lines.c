/* The float loops that need whole lines, chiefly the softmax family. Each of its steps covers the whole
 * panel, so that short lines still fill whole vectors. */
#include "kernels/cpu/loops/fold.h"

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
    map_row(&PER_TYPE(pointwise), ROW_exp, powers, powers, panel->lines * length);
    PER_TYPE(fold).of[FOLD_SUM].lines(sums->totals, powers, panel->lines, length, length);
}

static void log_sums(const Panel *panel, Sums *sums, bool finite_shifts) {
    exponentiate(panel, panel->spare, sums, finite_shifts);
    map_row(&PER_TYPE(pointwise), ROW_log, sums->totals, sums->totals, panel->lines);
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

static void softmax_grad(const Panel *panel) {
    const Element *y = panel->in[0], *g = panel->in[1];
    Element *restrict out = panel->out;
    for (int64_t line = 0, length = panel->length; line < panel->lines;
         line++, y += length, g += length, out += length) {
        for (int64_t i = 0; i < length; i++)
            out[i] = y[i] * g[i];
        Element total = fold_line(FOLD_SUM, out, length);
        for (int64_t i = 0; i < length; i++)
            out[i] = y[i] * (g[i] - total);
    }
}

static void log_softmax_grad(const Panel *panel) {
    const Element *g = panel->in[1];
    Element *out = panel->out;
    map_row(&PER_TYPE(pointwise), ROW_exp, out, panel->in[0], panel->lines * panel->length);
    for (int64_t line = 0, length = panel->length; line < panel->lines; line++, g += length, out += length) {
        Element total = fold_line(FOLD_SUM, g, length);
        for (int64_t i = 0; i < length; i++)
            out[i] = g[i] - out[i] * total;
    }
}

/* The product of those before each element, times those after it. */
static void others_in_order(Element *out, const Element *x, int64_t count) {
    Element before = 1, after = 1;
    for (int64_t i = 0; i < count; before *= x[i++])
        out[i] = before;
    for (int64_t i = count; i-- > 0; after *= x[i])
        out[i] *= after;
}

/* The same within each vector lane. The lanes' totals and the tail then act as one short line. */
static void others_product(const Panel *panel) {
    const int64_t length = panel->length, tail = length % LANES, whole = length - tail;
    for (int64_t line = 0; line < panel->lines; line++) {
        const Element *x = (const Element *)panel->in[0] + line * length;
        Element *out = (Element *)panel->out + line * length, rest[2 * LANES] = {0}, others[2 * LANES];
        Value running = constant(K(1));
        for (int64_t i = 0; i < whole; i += LANES) {
            store(out + i, running);
            running *= load(x + i);
        }
        store(rest, running);
        memcpy(rest + LANES, x + whole, (size_t)tail * sizeof *x);
        others_in_order(others, rest, LANES + tail);
        memcpy(out + whole, others + LANES, (size_t)tail * sizeof *x);
        running = load(others);
        for (int64_t i = whole - LANES; i >= 0; i -= LANES) {
            store(out + i, load(out + i) * running);
            running *= load(x + i);
        }
    }
}

const LineLoops PER_TYPE(float_lines) = {
    [LINE_SOFTMAX] = softmax,
    [LINE_SOFTMAX_GRAD] = softmax_grad,
    [LINE_LOG_SOFTMAX_GRAD] = log_softmax_grad,
    [LINE_OTHERS_PRODUCT] = others_product,
    [LINE_LOG_SOFTMAX] = log_softmax,
    [LINE_LOGSUMEXP] = logsumexp,
    [LINE_CROSS_ENTROPY] = cross_entropy,
    [LINE_CROSS_ENTROPY_GRAD] = cross_entropy_grad,
};
