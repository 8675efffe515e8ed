/* A convolution's pixels, cut into bands. A band's windows are rows of a gathered product that reads the
 * source in place, or from a padded copy of the part that they cover. */
#pragma once

#include "kernels/cpu/isa.h"

/* Along one axis: `count` target places, evenly spaced, that all use the same taps. */
typedef struct {
    int64_t first, spacing, count;
    int64_t origin,
        step; /* the source place of the first one's first tap, and the distance to the next one's */
    int64_t first_tap, tap_spacing, taps, tap_step; /* their numbers, and their distance in the source */
} Reach;

/* For the windows, whose source is the image. */
Reach reach_of_windows(const WindowAxis *axis);
/* For the image's places that are `phase` past a multiple of the stride, whose source is the windows. The
 * taps are numbered from the last. */
Reach reach_of_image(const WindowAxis *axis, int64_t phase);

enum { BAND_PIXELS = 384, IMAGES = 0, ROWS, COLUMNS };

typedef struct {
    Reach reach[2];
    const Tensor *source;
    int64_t channels; /* that a product reads */
    int64_t sizes[3], most[3],
        cuts[3]; /* of images, rows and columns: in all, in a band, and how many bands */
    int64_t count;
    size_t copy_bytes;
} Bands;

/* False if a band's copy would be larger than any memory. */
bool bands_plan(Bands *bands, const Tensor *source, int64_t channels, Reach down, Reach across);

typedef struct {
    int64_t first[3], sizes[3], pixels;
    /* The first tap of the first window, and the elements from there to the next image, row and column of
     * windows and of taps. Channels are contiguous. */
    const char *data;
    int64_t steps[3], tap_steps[2];
} Band;

/* room has copy_bytes. */
Band band_at(const Bands *bands, int64_t number, int64_t first_channel, char *room);
/* Each window's offset from the band's data. */
void list_windows(const Band *band, int64_t *offsets);

/* Copies between a band's pixels of t, which they reach as targets, and the rows of a matrix. */
void exchange_pixels(const Bands *bands, const Band *band, const Tensor *t, Span channels, Matrix rows,
                     bool writes);
/* Those pixels as the rows of one matrix, or with NULL data if they are not evenly spaced. */
Matrix pixels_in_place(const Bands *bands, const Band *band, const Tensor *t, int64_t first_channel);
