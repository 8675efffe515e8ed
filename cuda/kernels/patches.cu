/* Copies an image's windows into patches, or adds patches back into an image. A thread has a run of channels.
 */
#include "cuda/kernels/packet.cuh"

enum { PATCHES, IMAGE, BIAS };

INLINE int64_t image_offset(const PatchParameters *p, int64_t image, int64_t channel, int64_t row,
                            int64_t column) {
    return image * p->image_strides[0] + channel * p->image_strides[1] + row * p->image_strides[2] +
           column * p->image_strides[3];
}

INLINE void take(const PatchParameters *p, int64_t rest) {
    const WindowAxis *down = &p->axes[0], *across = &p->axes[1];
    int64_t channel = take_digit(&rest, p->group_channels / WIDTH) * WIDTH;
    const int64_t tap_column = take_digit(&rest, across->taps), tap_row = take_digit(&rest, down->taps);
    channel += take_digit(&rest, p->groups) * p->group_channels;
    const int64_t column = tap_place(across, take_digit(&rest, across->windows), tap_column);
    const int64_t row = tap_place(down, take_digit(&rest, down->windows), tap_row);
    Packet packet = {0};
    if (row >= 0 && row < down->size && column >= 0 && column < across->size)
        packet = load_run(p->image, IMAGE, image_offset(p, rest, channel, row, column), p->image_strides[1],
                          WIDTH);
    store_run(p->patches, PATCHES, thread_number() * WIDTH, 1, WIDTH, &packet);
}

INLINE void add(const PatchParameters *p, int64_t image) {
    const WindowAxis *down = &p->axes[0], *across = &p->axes[1];
    const int64_t within = take_digit(&image, p->group_channels / WIDTH) * WIDTH,
                  group = take_digit(&image, p->groups);
    const int64_t column = take_digit(&image, across->size), row = take_digit(&image, down->size);
    const int64_t channel = group * p->group_channels + within;
    const Span rows = windows_around(down, row), columns = windows_around(across, column);
    Value sums[WIDTH];
    EACH (lane, WIDTH)
        sums[lane] = dtype_of(BIAS) ? get(p->bias.data, BIAS, channel + lane) : 0;
    for (int64_t i = rows.first; i < rows.end; i++) {
        for (int64_t j = columns.first; j < columns.end; j++) {
            const int64_t tap_row = tap_at(down, i, row), tap_column = tap_at(across, j, column);
            if (tap_row < 0 || tap_column < 0)
                continue;
            int64_t patch = ((image * down->windows + i) * across->windows + j) * p->groups + group;
            int64_t offset =
                ((patch * down->taps + tap_row) * across->taps + tap_column) * p->group_channels + within;
            Packet terms = load_run(p->patches, PATCHES, offset, 1, WIDTH);
            EACH (lane, WIDTH)
                sums[lane] += get(&terms, PATCHES, lane);
        }
    }
    Packet out;
    EACH (lane, WIDTH)
        set(&out, IMAGE, lane, sums[lane]);
    store_run(p->image, IMAGE, image_offset(p, image, channel, row, column), p->image_strides[1], WIDTH,
              &out);
}

KERNEL(PatchParameters) {
    if (thread_number() >= p->threads)
        return;
    if (KIND == PATCHES_TAKE)
        take(p, thread_number());
    else
        add(p, thread_number());
}
