/* Makes a convolution's weight: a gathered product whose rows are the taps and channels, and whose inner dim
 * is the pixels. The bands are split, by shape alone, into runs that each have a sum of their own. */
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/parallel.h"

#include <string.h>

enum { MOST_SPLITS = 32, MOST_PARTIAL_SUMS = 1 << 19, TASK_WORK = 400000, UNPACKED_BYTES = 256 };

typedef struct {
    const Tensor *output;
    Groups groups;
    const GemmLoops *loops;
    Bands bands;
    Tensor *partials; /* in memory, [split][group][tap][input channel][output channel] */
    int64_t rows, splits, parts, part_width;
    size_t rows_bytes;
    bool along_rows;
} Job;

static void list_taps(const Job *job, const Band *band, int64_t *offsets) {
    const int64_t channels = job->groups.is_depthwise ? 1 : job->groups.inputs;
    for (int64_t i = 0; i < job->bands.reach[0].taps; i++)
        for (int64_t j = 0; j < job->bands.reach[1].taps; j++)
            for (int64_t channel = 0; channel < channels; channel++)
                *offsets++ = i * band->tap_steps[0] + j * band->tap_steps[1] + channel;
}

/* A run is a row of pixels, or a single one in a depthwise product. */
static void list_pixels(const Job *job, const Band *band, GemmRun *runs, GemmBlock *block) {
    int64_t windows[BAND_PIXELS];
    list_windows(band, windows);
    block->k = job->groups.is_depthwise ? 1 : band->sizes[COLUMNS];
    block->a_column_stride = band->steps[COLUMNS];
    block->runs = runs;
    for (int64_t pixel = 0; pixel < band->pixels; pixel += block->k)
        runs[block->run_count++] = (GemmRun){windows[pixel], pixel};
}

/* The output's pixels, with these channels. Packing them needs room for twice as much. */
static Panels output_panels(const Job *job, const Band *band, Span channels, char *room) {
    const ct_dtype dtype = job->output->dtype;
    const int64_t count = channels.end - channels.first;
    Matrix pixels = pixels_in_place(&job->bands, band, job->output, channels.first);
    if (!pixels.data || pixels.row_stride <= 0) {
        pixels = dense_matrix(room + panel_bytes(BAND_PIXELS, job->part_width, dtype), dtype, count);
        exchange_pixels(&job->bands, band, job->output, channels, pixels, false);
    }
    if (job->groups.is_depthwise)
        return (Panels){pixels.data, pixels.row_stride};
    return panels_of(pixels, band->pixels, count, dtype, room,
                     pixels.row_stride * dtype_size(dtype) > UNPACKED_BYTES);
}

/* Sums each tap's products down the band's columns, and then across them. */
static void add_along_rows(const Job *job, const Band *band, GemmBlock block, char *room) {
    const ct_dtype dtype = job->output->dtype;
    const FoldLoop *fold = &loops_for(dtype)->fold->of[FOLD_SUM];
    const Matrix pixels = dense_matrix(room, dtype, 1), totals = matrix_at(pixels, BAND_PIXELS, 0);
    exchange_pixels(&job->bands, band, job->output, (Span){0, 1}, pixels, false);
    void *sums = block.c;
    const bool adds = block.addend != NULL;
    block.c_row_stride = block.n = band->sizes[COLUMNS], block.c = matrix_at(totals, job->rows, 0).data;
    block.b = pixels.data, block.b_row_stride = 1, block.addend = NULL;
    job->loops->depthwise(&block);
    fold->lines(adds ? totals.data : sums, block.c, job->rows, block.n, block.n);
    if (adds)
        fold->rows(sums, totals.data, 1, job->rows, 0);
}

static void weight_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const ct_dtype dtype = job->output->dtype;
    const int64_t outputs = job->groups.outputs, first = task % job->parts * job->part_width;
    const int64_t group = task / job->parts % job->groups.count,
                  split = task / job->parts / job->groups.count;
    const Span channels = {group * outputs + first,
                           group * outputs + min64(outputs, first + job->part_width)};
    const Matrix sums =
        matrix_at(dense_matrix(data_of(job->partials), dtype, outputs), task / job->parts * job->rows, first);
    int64_t *rows = scratch;
    char *copy = (char *)scratch + job->rows_bytes;
    GemmRun runs[BAND_PIXELS];
    const int64_t start = job->bands.count * split / job->splits;
    for (int64_t number = start; number < job->bands.count * (split + 1) / job->splits; number++) {
        Band band = band_at(&job->bands, number, group * job->groups.inputs, copy);
        GemmBlock block = {job->rows,
                           channels.end - channels.first,
                           .a = band.data,
                           .c = sums.data,
                           .c_row_stride = outputs,
                           .addend = number > start ? sums.data : NULL,
                           .addend_row_stride = outputs,
                           .a_rows = rows};
        list_taps(job, &band, rows);
        list_pixels(job, &band, runs, &block);
        if (job->along_rows) {
            add_along_rows(job, &band, block, copy + job->bands.copy_bytes);
            continue;
        }
        Panels b = output_panels(job, &band, channels, copy + job->bands.copy_bytes);
        block.b = b.data, block.b_row_stride = b.row_stride;
        if (job->groups.is_depthwise)
            job->loops->depthwise(&block);
        else
            multiply_block(job->loops, block, b, dtype);
    }
}

/* Both are seen as [group, output channel, input channel, tap row, tap column]. */
static ct_status add_splits(const Job *job, Tensor *weight) {
    const int64_t outputs = job->groups.outputs, tap = job->rows / job->groups.taps * outputs;
    Layout layout = layout_of(weight);
    layout_insert(&layout, 0, (Axis){job->groups.count, outputs * weight->axes[0].stride});
    layout.axes[1].size = outputs;
    Tensor *out = tensor_view("convolution", weight, &layout, 0);
    const int64_t strides[] = {job->rows * outputs, 1, outputs, weight->axes[3].size * tap, tap};
    for (int d = 0; d < layout.rank; d++)
        layout.axes[d].stride = strides[d];
    if (job->splits > 1)
        layout_insert(&layout, 0, (Axis){job->splits, weight->numel});
    Tensor *partials = out ? tensor_view("convolution", job->partials, &layout, 0) : NULL;
    ct_status status = !partials ? CT_ERR_MEMORY : job->splits > 1 ? cpu_add_partials(out, partials) : CT_OK;
    if (partials && job->splits == 1)
        cpu_copy_tensor(out, partials);
    tensor_release(out);
    tensor_release(partials);
    return status;
}

ct_status make_weight(const GemmLoops *loops, const Launch *launch) {
    const ConvolutionArgs *args = launch->args;
    Tensor *weight = launch->out;
    Job job = {launch->in[1], groups_of(args, weight), loops};
    if (!bands_plan(&job.bands, launch->in[0], job.groups.inputs, reach_of_windows(&args->axes[0]),
                    reach_of_windows(&args->axes[1])))
        return window_is_too_large(launch);
    job.rows = job.groups.taps * (job.groups.is_depthwise ? 1 : job.groups.inputs);
    job.along_rows = runs_along_rows(&job.groups, args->axes[1].stride);
    job.rows_bytes = (size_t)round_up(job.rows * (int64_t)sizeof(int64_t), 64);

    const double work = (double)job.output->numel * (double)job.rows;
    const int64_t tasks =
        work >= (double)MOST_SPLITS * TASK_WORK ? MOST_SPLITS : 1 + (int64_t)(work / TASK_WORK);
    job.splits = max64(1, min64(min64(tasks, job.bands.count), MOST_PARTIAL_SUMS / weight->numel));
    job.splits = 1LL << (63 - __builtin_clzll((uint64_t)job.splits));
    const int64_t parts =
        job.groups.is_depthwise ? 1 : ceil_div(min64(tasks, MOST_SPLITS / 4), job.splits * job.groups.count);
    job.part_width = round_up(ceil_div(job.groups.outputs, parts), loops->panel_width);
    job.parts = ceil_div(job.groups.outputs, job.part_width);

    if (!(job.partials =
              tensor_scratch(&cpu_backend, weight->dtype, row_major(CT_DIMS(job.splits, weight->numel)))))
        return CT_ERR_MEMORY;
    const size_t room_bytes =
        job.along_rows
            ? (size_t)((BAND_PIXELS + job.rows * (job.bands.most[COLUMNS] + 1)) * dtype_size(weight->dtype))
            : 2 * panel_bytes(BAND_PIXELS, job.part_width, weight->dtype);
    const size_t scratch_bytes = job.rows_bytes + job.bands.copy_bytes + room_bytes;
    ct_status status =
        parallel_for(job.splits * job.groups.count * job.parts, scratch_bytes, weight_task, &job);
    if (status == CT_OK)
        status = add_splits(&job, weight);
    tensor_release(job.partials);
    return status;
}
