#include "cuda/grid.h"

enum { LARGEST_TILE = ENTRIES_PER_THREAD * BLOCK_THREADS };

bool gpu_sort(Gpu *gpu, const Launch *launch) {
    const LineArgs *args = launch->args;
    const Tensor *out = launch->out, *in = launch->in[0];
    Axis sorted = axis_of(out, args->dim), given = axis_of(in, args->dim);
    Variant variant = {"sort.cu", .kind = SORT_TILES, .option = args->kind == LINE_ARGSORT_DESCENDING,
                       .compute = (uint8_t)compute_dtype(in->dtype), .width = 1};
    SortParameters p = {.out = {data_of(out)},
                        .in = bind_operand(&variant, 1, in),
                        .out_stride = sorted.stride,
                        .in_stride = given.stride,
                        .wanted = sorted.size,
                        .length = given.size};
    plan_over(&p.lines, out, ~(1U << args->dim), (const Tensor *[]){out, in}, 2);
    /* A tile holds whole lines, or a line whole tiles. */
    p.span = p.length <= LARGEST_TILE ? power_above(p.length) : round_up(p.length, LARGEST_TILE);
    p.entries = p.span * plan_count(&p.lines, 0);
    int threads = (int)max64(WARP, power_above(min64(p.entries, LARGEST_TILE)) / ENTRIES_PER_THREAD);
    int64_t tiles = ceil_div(p.entries, (int64_t)threads * ENTRIES_PER_THREAD);
    if (p.span <= LARGEST_TILE)
        return launch_blocks(gpu, &variant, tiles, threads, &p);

    Tensor *buffers = gpu_temporary(gpu, CT_U8, row_major(CT_DIMS(2, p.entries, SORT_ENTRY_BYTES)));
    if (!buffers)
        return false;
    p.to = data_of(buffers), p.from = p.to + p.entries * SORT_ENTRY_BYTES;
    bool ok = launch_blocks(gpu, &variant, tiles, threads, &p);
    variant.kind = SORT_MERGE;
    for (p.width = LARGEST_TILE; ok && p.width < p.span; p.width *= 2) {
        char *spare = p.from;
        p.from = p.to, p.to = 2 * p.width < p.span ? spare : NULL;
        ok = launch_threads(gpu, &variant, p.entries, &p);
    }
    tensor_release(buffers);
    return ok;
}
