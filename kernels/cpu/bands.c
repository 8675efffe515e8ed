#include "kernels/cpu/bands.h"

#include <string.h>

Reach reach_of_windows(const WindowAxis *axis) {
    return (Reach){0, 1, axis->windows, -axis->padding, axis->stride, 0, 1, axis->taps, axis->dilation};
}

Reach reach_of_image(const WindowAxis *axis, int64_t phase) {
    const int64_t shift = phase + axis->padding - (axis->taps - 1) * axis->dilation;
    Reach reach = {phase, axis->stride, ceil_div(axis->size - phase, axis->stride), .step = 1,
                   .tap_spacing = 1};
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        if ((shift + tap * axis->dilation) % axis->stride != 0)
            continue;
        if (reach.taps == 0)
            reach.first_tap = tap, reach.origin = (shift + tap * axis->dilation) / axis->stride;
        else if (reach.taps == 1)
            reach.tap_spacing = tap - reach.first_tap;
        reach.taps++;
    }
    reach.tap_step = reach.tap_spacing * axis->dilation / axis->stride;
    return reach;
}

/* How many source places `count` windows cover. */
static int64_t extent(const Reach *reach, int64_t count) {
    return (count - 1) * reach->step + max64(reach->taps - 1, 0) * reach->tap_step + 1;
}

bool bands_plan(Bands *bands, const Tensor *source, int64_t channels, Reach down, Reach across) {
    *bands = (Bands){
        {down, across}, source, channels, {source->axes[0].size, down.count, across.count}, .count = 1};
    /* Small images go together only as far as it takes to reuse the weights. */
    for (int64_t d = COLUMNS, room = BAND_PIXELS; d >= IMAGES; room /= bands->sizes[d--]) {
        bands->cuts[d] = ceil_div(bands->sizes[d], max64(1, d == IMAGES ? room / 2 : room));
        bands->most[d] = ceil_div(bands->sizes[d], bands->cuts[d]);
        bands->cuts[d] = ceil_div(bands->sizes[d], bands->most[d]);
        bands->count *= bands->cuts[d];
    }
    double bytes = (double)bands->most[IMAGES] * (double)extent(&down, bands->most[ROWS]) *
                   (double)extent(&across, bands->most[COLUMNS]) *
                   (double)(channels * dtype_size(source->dtype));
    bands->copy_bytes = bytes < 0x1p48 ? (size_t)round_up((int64_t)bytes, 64) : 0;
    return bands->copy_bytes > 0;
}

static Matrix pixels_at(const Tensor *t, int64_t image, int64_t channel, int64_t row, int64_t column) {
    const Axis *axes = t->axes;
    return matrix_moved((Matrix){data_of(t), t->dtype, axes[3].stride, axes[1].stride},
                        image * axes[0].stride + channel * axes[1].stride + row * axes[2].stride +
                            column * axes[3].stride);
}

/* Copies these places of the source, with zeros outside it. */
static void copy_padded(const Bands *bands, const Band *band, int64_t first_channel, Span rows, Span columns,
                        char *room) {
    const Tensor *source = bands->source;
    const int64_t width = columns.end - columns.first,
                  pixel_bytes = bands->channels * dtype_size(source->dtype);
    const int64_t left = min64(max64(-columns.first, 0), width);
    const int64_t inside = max64(0, min64(columns.end, source->axes[3].size) - (columns.first + left));
    for (int64_t image = band->first[IMAGES]; image < band->first[IMAGES] + band->sizes[IMAGES]; image++) {
        for (int64_t row = rows.first; row < rows.end; row++, room += width * pixel_bytes) {
            int64_t copied = row >= 0 && row < source->axes[2].size ? inside : 0;
            memset(room, 0, (size_t)(left * pixel_bytes));
            if (copied)
                copy_block(dense_matrix(room + left * pixel_bytes, source->dtype, bands->channels),
                           pixels_at(source, image, first_channel, row, columns.first + left), copied,
                           bands->channels);
            memset(room + (left + copied) * pixel_bytes, 0, (size_t)((width - left - copied) * pixel_bytes));
        }
    }
}

Band band_at(const Bands *bands, int64_t number, int64_t first_channel, char *room) {
    const Axis *axes = bands->source->axes;
    Band band = {.pixels = 1};
    for (int d = COLUMNS; d >= IMAGES; number /= bands->cuts[d--]) {
        band.first[d] = number % bands->cuts[d] * bands->most[d];
        band.pixels *= band.sizes[d] = min64(bands->most[d], bands->sizes[d] - band.first[d]);
    }
    Span covered[2];
    /* A source of one channel must have contiguous rows instead, for runs_along_rows. */
    bool in_place = bands->channels == 1 ? axes[3].stride == 1 || axes[1].size > 1 : axes[1].stride == 1;
    for (int d = 0; d < 2; d++) {
        covered[d].first = bands->reach[d].origin + band.first[ROWS + d] * bands->reach[d].step;
        covered[d].end = covered[d].first + extent(&bands->reach[d], band.sizes[ROWS + d]);
        in_place &= covered[d].first >= 0 && covered[d].end <= axes[2 + d].size;
    }
    int64_t strides[3] = {axes[0].stride, axes[2].stride, axes[3].stride};
    if (in_place) {
        band.data =
            pixels_at(bands->source, band.first[IMAGES], first_channel, covered[0].first, covered[1].first)
                .data;
    } else {
        copy_padded(bands, &band, first_channel, covered[0], covered[1], room);
        band.data = room;
        strides[COLUMNS] = bands->channels;
        strides[ROWS] = strides[COLUMNS] * (covered[1].end - covered[1].first);
        strides[IMAGES] = strides[ROWS] * (covered[0].end - covered[0].first);
    }
    band.steps[IMAGES] = strides[IMAGES];
    for (int d = 0; d < 2; d++) {
        band.steps[ROWS + d] = strides[ROWS + d] * bands->reach[d].step;
        band.tap_steps[d] = strides[ROWS + d] * bands->reach[d].tap_step;
    }
    return band;
}

void list_windows(const Band *band, int64_t *offsets) {
    const int64_t columns = band->sizes[COLUMNS], step = band->steps[COLUMNS];
    for (int64_t image = 0; image < band->sizes[IMAGES]; image++) {
        for (int64_t row = 0; row < band->sizes[ROWS]; row++) {
            int64_t offset = image * band->steps[IMAGES] + row * band->steps[ROWS];
            for (int64_t column = 0; column < columns; column++, offset += step)
                *offsets++ = offset;
        }
    }
}

/* One row of a band's targets. */
static Matrix target_row(const Bands *bands, const Band *band, const Tensor *t, int64_t image, int64_t row,
                         int64_t channel) {
    const Reach *reach = bands->reach;
    Matrix m = pixels_at(t, band->first[IMAGES] + image, channel,
                         reach[0].first + (band->first[ROWS] + row) * reach[0].spacing,
                         reach[1].first + band->first[COLUMNS] * reach[1].spacing);
    m.row_stride *= reach[1].spacing;
    return m;
}

void exchange_pixels(const Bands *bands, const Band *band, const Tensor *t, Span channels, Matrix rows,
                     bool writes) {
    for (int64_t image = 0; image < band->sizes[IMAGES]; image++) {
        for (int64_t row = 0; row < band->sizes[ROWS];
             row++, rows = matrix_at(rows, band->sizes[COLUMNS], 0)) {
            Matrix pixels = target_row(bands, band, t, image, row, channels.first);
            copy_block(writes ? pixels : rows, writes ? rows : pixels, band->sizes[COLUMNS],
                       channels.end - channels.first);
        }
    }
}

Matrix pixels_in_place(const Bands *bands, const Band *band, const Tensor *t, int64_t first_channel) {
    Matrix m = target_row(bands, band, t, 0, 0, first_channel);
    const int64_t row_stride = band->sizes[COLUMNS] * m.row_stride;
    bool even = (m.column_stride == 1 || t->axes[1].size == 1) &&
                (band->sizes[ROWS] == 1 || t->axes[2].stride * bands->reach[0].spacing == row_stride) &&
                (band->sizes[IMAGES] == 1 || t->axes[0].stride == band->sizes[ROWS] * row_stride);
    return even ? m : (Matrix){0};
}
