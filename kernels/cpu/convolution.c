/* Makes a convolution's output, or its image. Either is a gathered product of the other's pixels with the
 * weight. */
#include "kernels/cpu/convolution.h"

#include "kernels/cpu/panels.h"
#include "kernels/cpu/parallel.h"
#include "tensor/error.h"

#include <cotan/device.h>
#include <string.h>

enum { TASK_WORK = 200000 };

typedef struct {
    const ConvolutionArgs *args;
    const Tensor *weight, *bias, *out;
    Groups groups;
    bool reverses;            /* it makes the image */
    bool along_rows;          /* then each tap, and last the bias, is repeated across a panel */
    int64_t sources, targets; /* channels of a product */
    /* [group][panel][tap][source channel][panel width], or [tap][channel] if depthwise */
    char *packed;
    int64_t panel_width, panels, panel_elements;
    const GemmLoops *loops;
    Bands bands;
    int64_t parts, panels_per_part, bands_per_task;
} Job;

static char *panel_at(const Job *job, int64_t group, int64_t panel) {
    return job->packed + (group * job->panels + panel) * job->panel_elements * dtype_size(job->out->dtype);
}

static void pack_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const Axis *axes = job->weight->axes;
    const int64_t group = task / job->panels, first = task % job->panels * job->panel_width;
    const int64_t rows = job->groups.is_depthwise ? 1 : job->sources,
                  columns = min64(job->panel_width, job->targets - first);
    Matrix from = {data_of(job->weight), job->weight->dtype, axes[1].stride, axes[0].stride};
    from = matrix_at(from, 0, group * job->groups.outputs);
    from = matrix_at(job->reverses && !job->groups.is_depthwise ? transposed(from) : from, 0, first);
    Matrix to = dense_matrix(panel_at(job, group, task % job->panels), from.dtype, job->panel_width);
    if (job->along_rows && job->bias)
        copy_block(matrix_at(to, job->groups.taps, 0), (Matrix){data_of(job->bias), to.dtype}, 1,
                   job->panel_width);
    if (!job->along_rows && columns < job->panel_width)
        memset(to.data, 0, (size_t)(job->panel_elements * dtype_size(to.dtype)));
    for (int64_t tap = 0; tap < job->groups.taps; tap++) {
        int64_t own = job->reverses ? job->groups.taps - 1 - tap : tap;
        Matrix part =
            matrix_moved(from, own / axes[3].size * axes[2].stride + own % axes[3].size * axes[3].stride);
        if (job->along_rows)
            copy_block(matrix_at(to, tap, 0), (Matrix){part.data, part.dtype}, 1, job->panel_width);
        else if (part.column_stride == 1 && !job->groups.is_depthwise)
            pack_panels(part, rows, columns, to.dtype, matrix_at(to, tap * rows, 0).data);
        else
            copy_block(matrix_at(to, tap * rows, 0), part, rows, columns);
    }
}

/* Lists the taps as runs, and joins those of one row if they are adjacent on both sides. */
static void list_taps(const Job *job, const Band *band, GemmRun *runs, GemmBlock *block) {
    const Reach *reach = job->bands.reach;
    const int64_t rows_per_tap = job->groups.is_depthwise ? 1 : job->sources;
    const bool joins = !job->groups.is_depthwise && !job->along_rows && reach[1].taps > 1 &&
                       reach[1].tap_spacing == 1 && band->tap_steps[1] == job->sources;
    block->runs = runs;
    block->k = job->sources * (joins ? reach[1].taps : 1);
    for (int64_t i = 0; i < reach[0].taps; i++) {
        int64_t first_in_row =
            (reach[0].first_tap + i * reach[0].tap_spacing) * job->args->axes[1].taps + reach[1].first_tap;
        for (int64_t j = 0; j < (joins ? 1 : reach[1].taps); j++)
            runs[block->run_count++] = (GemmRun){i * band->tap_steps[0] + j * band->tap_steps[1],
                                                 (first_in_row + j * reach[1].tap_spacing) * rows_per_tap};
    }
}

/* The scratch has the band's copy, the runs, and room for results that cannot go straight to their place. */
static size_t runs_bytes(const Job *job) {
    return (size_t)round_up(job->groups.taps * (int64_t)sizeof(GemmRun), 64);
}

static void run_band(const Job *job, int64_t number, int64_t group, int64_t part, char *scratch) {
    const ct_dtype dtype = job->out->dtype;
    const Band band = band_at(&job->bands, number, group * job->sources, scratch);
    const int64_t first = part * job->panels_per_part * job->panel_width;
    const int64_t count = min64(job->panels_per_part * job->panel_width, job->targets - first);
    const Span channels = {group * job->targets + first, group * job->targets + first + count};
    Band starts = band;
    starts.sizes[COLUMNS] = job->along_rows ? 1 : band.sizes[COLUMNS];
    int64_t windows[BAND_PIXELS];
    list_windows(&starts, windows);

    Matrix direct = pixels_in_place(&job->bands, &band, job->out, channels.first);
    if (job->along_rows && direct.row_stride != 1)
        direct.data = NULL;
    Matrix c =
        direct.data ? direct : dense_matrix(scratch + job->bands.copy_bytes + runs_bytes(job), dtype, count);
    GemmBlock block = {band.pixels,
                       count,
                       .a = band.data,
                       .a_column_stride = 1,
                       .c = c.data,
                       .c_row_stride = c.row_stride,
                       .addend = job->bias ? data_of(job->bias) + channels.first * dtype_size(dtype) : NULL,
                       .a_rows = windows};
    list_taps(job, &band, (GemmRun *)(scratch + job->bands.copy_bytes), &block);
    if (job->along_rows) {
        block.c_row_stride = block.n = band.sizes[COLUMNS], block.m = band.pixels / block.n;
        block.addend =
            job->bias ? job->packed + job->groups.taps * job->panel_width * dtype_size(dtype) : NULL;
    }
    if (job->groups.is_depthwise || job->along_rows) {
        block.b = job->packed, block.b_row_stride = job->panel_width;
        job->loops->depthwise(&block);
    } else {
        multiply_block(job->loops, block,
                       (Panels){panel_at(job, group, part * job->panels_per_part), job->panel_width,
                                job->panel_elements},
                       dtype);
    }
    if (!direct.data)
        exchange_pixels(&job->bands, &band, job->out, channels, c, true);
}

static void band_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const int64_t first = task / job->parts * job->bands_per_task;
    for (int64_t number = first; number < min64(job->bands.count, first + job->bands_per_task); number++)
        for (int64_t group = 0; group < job->groups.count; group++)
            run_band(job, number, group, task % job->parts, scratch);
}

/* The tile kernels give the same bits however the work is cut. */
static ct_status run_bands(Job *job) {
    const Bands *bands = &job->bands;
    const int64_t pixels = bands->most[IMAGES] * bands->most[ROWS] * bands->most[COLUMNS];
    double work = (double)(pixels * job->groups.count) *
                  (double)(job->along_rows ? 4 * job->groups.taps : job->panels * job->panel_elements);
    job->bands_per_task = work >= TASK_WORK ? 1 : (int64_t)(TASK_WORK / work);
    bool needs_parts = work >= 2 * TASK_WORK && bands->count < 4 * (int64_t)threads_at_hand() &&
                       bands->count % threads_at_hand() != 0;
    job->panels_per_part = ceil_div(job->panels, needs_parts ? threads_at_hand() : 1);
    job->parts = ceil_div(job->panels, job->panels_per_part);
    size_t staged = (size_t)(pixels * min64(job->panels_per_part * job->panel_width, job->targets) *
                             dtype_size(job->out->dtype));
    return parallel_for(ceil_div(bands->count, job->bands_per_task) * job->parts,
                        bands->copy_bytes + runs_bytes(job) + staged, band_task, job);
}

ct_status window_is_too_large(const Launch *launch) {
    return FAIL(CT_ERR_MEMORY, "%s: the padded windows are larger than any memory", launch->name);
}

/* The image is made one phase of the strides at a time. */
static ct_status run_phases(const Launch *launch, Job *job, const Tensor *source) {
    const WindowAxis *axes = job->args->axes;
    ct_status status = CT_OK;
    for (int64_t down = 0; down < (job->reverses ? min64(axes[0].stride, axes[0].size) : 1); down++) {
        for (int64_t across = 0;
             status == CT_OK && across < (job->reverses ? min64(axes[1].stride, axes[1].size) : 1);
             across++) {
            bool planned =
                bands_plan(&job->bands, source, job->sources,
                           job->reverses ? reach_of_image(&axes[0], down) : reach_of_windows(&axes[0]),
                           job->reverses ? reach_of_image(&axes[1], across) : reach_of_windows(&axes[1]));
            status = planned ? run_bands(job) : window_is_too_large(launch);
        }
    }
    return status;
}

ct_status convolve_with(const GemmLoops *loops, const Launch *launch) {
    const ConvolutionArgs *args = launch->args;
    if (args->makes == CONVOLVED_WEIGHT)
        return make_weight(loops, launch);
    const bool reverses = args->makes == CONVOLVED_IMAGE;
    const ct_dtype dtype = launch->out->dtype;
    Job job = {args,        launch->in[!reverses], launch->count > 2 ? launch->in[2] : NULL,
               launch->out, .reverses = reverses,  .loops = loops};
    job.groups = groups_of(args, job.weight);
    job.sources = reverses ? job.groups.outputs : job.groups.inputs;
    job.targets = reverses ? job.groups.inputs : job.groups.outputs;
    job.along_rows = runs_along_rows(&job.groups, reverses ? 1 : args->axes[1].stride);
    job.panel_width = job.along_rows            ? min64(launch->out->axes[3].size, BAND_PIXELS)
                      : job.groups.is_depthwise ? job.targets
                                                : loops->panel_width;
    job.panels = ceil_div(job.targets, job.panel_width);
    job.panel_elements =
        (job.groups.taps + job.along_rows) * (job.groups.is_depthwise ? 1 : job.sources) * job.panel_width;

    const int64_t panels = job.groups.count * job.panels;
    const size_t bytes = (size_t)(panels * job.panel_elements * dtype_size(dtype));
    if (!(job.packed = pool_take(bytes)))
        return CT_ERR_MEMORY;
    if (job.weight->numel >= GRAIN)
        parallel_for(panels, 0, pack_task, &job);
    for (int64_t task = 0; job.weight->numel < GRAIN && task < panels; task++)
        pack_task(&job, task, NULL);
    ct_status status = run_phases(launch, &job, launch->in[reverses]);
    pool_give(job.packed, bytes);
    return status;
}
