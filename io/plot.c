/* A chart in SVG. Its coordinates are whole tenths of a pixel, so that no locale can change them. */
#include "io/check.h"
#include "io/decimal.h"
#include "io/text.h"

#include <math.h>

enum {
    WIDTH = 7200,
    HEIGHT = 4400,
    LEFT = 800,
    RIGHT = 6950,
    TOP = 250,
    BOTTOM = 3850,
    LINE_HEIGHT = 180,
    TICKS = 6
};

static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
enum { COLOURS = sizeof colours / sizeof *colours };

typedef struct {
    double low, high, tick;
    int start, end;
} Scale;

/* Larger numbers would overflow in their differences. */
static bool is_drawn(const ct_series *series, int64_t i) {
    return fabs(series->x[i]) < 1e300 && fabs(series->y[i]) < 1e300;
}

/* Widens the range to ticks of 1, 2 or 5 times a power of ten. */
static Scale scale_for(const ct_series *series, int count, bool is_y) {
    double low = HUGE_VAL, high = -HUGE_VAL;
    for (const ct_series *s = series; s < series + count; s++)
        for (int64_t i = 0; i < s->count; i++)
            if (is_drawn(s, i))
                low = fmin(low, (is_y ? s->y : s->x)[i]), high = fmax(high, (is_y ? s->y : s->x)[i]);
    if (low > high)
        low = high = 0;
    if (high - low <= 1e-12 * fabs(high) + 1e-290)
        low -= fmax(1, fabs(low) / 10), high += fmax(1, fabs(high) / 10);
    double rough = (high - low) / TICKS, power = pow(10, floor(log10(rough)));
    double tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    return (Scale){floor(low / tick) * tick, ceil(high / tick) * tick, tick, is_y ? BOTTOM : LEFT,
                   is_y ? TOP : RIGHT};
}

static int place(const Scale *scale, double value) {
    return scale->start +
           (int)lround((value - scale->low) / (scale->high - scale->low) * (scale->end - scale->start));
}

/* Text that is not UTF-8 keeps only its ASCII. */
static void write_text(FILE *out, const char *attributes, int x, int y, const char *text) {
    const bool as_utf8 = is_utf8(text);
    fprintf(out, "<text x=\"%d\" y=\"%d\" %s>", x, y, attributes);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '<' || *c == '>' || *c == '&')
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c < ' ' || (*c > '~' && !as_utf8) ? '?' : *c, out);
    }
    fputs("</text>\n", out);
}

static void write_axis(FILE *out, const Scale *scale, bool is_y, const char *label) {
    for (int i = 0; i <= lround((scale->high - scale->low) / scale->tick); i++) {
        double value = (round(scale->low / scale->tick) + i) * scale->tick;
        int at = place(scale, value);
        fprintf(out, "<path stroke=\"#ddd\" stroke-width=\"10\" d=\"M%d %d%c%d\"/>\n", is_y ? LEFT : at,
                is_y ? at : TOP, is_y ? 'H' : 'V', is_y ? RIGHT : BOTTOM);
        write_text(out, is_y ? "text-anchor=\"end\"" : "text-anchor=\"middle\"", is_y ? LEFT - 70 : at,
                   is_y ? at + 45 : BOTTOM + 200, rounded_text(value, 14).text);
    }
    if (label && is_y)
        write_text(out, "text-anchor=\"middle\" transform=\"rotate(-90)\"", -(TOP + BOTTOM) / 2, LINE_HEIGHT,
                   label);
    else if (label)
        write_text(out, "text-anchor=\"middle\"", (LEFT + RIGHT) / 2, HEIGHT - 100, label);
}

/* Of the points of a line that share a column, the extremes and the last are enough. */
static void write_series(FILE *out, const ct_series *s, const Scale *scales, const char *colour) {
    fprintf(out,
            "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%d\" stroke-linecap=\"round\" "
            "stroke-linejoin=\"round\" d=\"",
            colour, s->dots ? 55 : 15);
    for (int64_t i = 0; i < s->count; i++) {
        if (!is_drawn(s, i))
            continue;
        int x = place(&scales[0], s->x[i]), y = place(&scales[1], s->y[i]), least = y, most = y;
        fprintf(out, s->dots || i == 0 || !is_drawn(s, i - 1) ? "M%d %dh0" : "L%d %d", x, y);
        const int64_t first = i;
        while (!s->dots && i + 1 < s->count && is_drawn(s, i + 1) && place(&scales[0], s->x[i + 1]) == x) {
            y = place(&scales[1], s->y[++i]);
            least = y < least ? y : least, most = y > most ? y : most;
        }
        if (i > first)
            fprintf(out, "V%dV%dV%d", least, most, y);
    }
    fputs("\"/>\n", out);
}

ct_status ct_save_plot(const char *path, const ct_series *series, int count, const char *x_label,
                       const char *y_label) {
    bool valid = series && count > 0;
    for (int i = 0; valid && i < count; i++)
        valid = series[i].count == 0 || (series[i].count > 0 && series[i].x && series[i].y);
    if (!valid)
        return ct_set_error(CT_ERR_ARGUMENT, "save_plot: needs at least one series, and the points of each");
    File file;
    if (!file_create(&file, "save_plot", path))
        return file_finish(&file, false);
    const Scale scales[] = {scale_for(series, count, false), scale_for(series, count, true)};
    fprintf(file.stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"130\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH / 10, HEIGHT / 10, WIDTH, HEIGHT);
    write_axis(file.stream, &scales[0], false, x_label);
    write_axis(file.stream, &scales[1], true, y_label);
    for (int i = 0; i < count; i++) {
        char attributes[64];
        snprintf(attributes, sizeof attributes, "text-anchor=\"end\" fill=\"%s\"", colours[i % COLOURS]);
        write_series(file.stream, &series[i], scales, colours[i % COLOURS]);
        if (series[i].name)
            write_text(file.stream, attributes, RIGHT - 80, TOP + (i + 1) * LINE_HEIGHT, series[i].name);
    }
    fputs("</svg>\n", file.stream);
    return file_finish(&file, true);
}
