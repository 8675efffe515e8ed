/* Feeds the contiguous pointwise loops from operands of any strides and dtypes, through tiles in cache. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/tiles.h"

enum { RUN_BYTES = 2048 };

typedef struct {
    const PointwiseArgs *args;
    Tiles tiles; /* operand 0 is the result */
    int64_t buffer_bytes;
    _Atomic Fault fault;
} Job;

/* A broadcast operand shows the same block to tile after tile, and is copied only once. */
typedef struct {
    char *data;
    const char *source;
    int64_t rows, columns;
} Buffer;

static Fault evaluate(const PointwiseArgs *args, void *out, const void *const *operands, int64_t count) {
    const void *in[ROLE_COUNT];
    for (int role = 0, next = 0; role < ROLE_COUNT; role++)
        in[role] = args->roles >> role & 1 ? operands[next++] : operands[0];
    const PointwiseLoops *loops = loops_for(args->compute)->pointwise;
    return loops->run(loops->whole_vectors[args->row][1 + args->gradient_by], out, in, count);
}

static const void *load(Buffer *buffer, Matrix from, ct_dtype compute, int64_t rows, int64_t columns) {
    if (is_dense(from, compute, rows, columns))
        return from.data;
    const bool is_scalar = !from.row_stride && !from.column_stride;
    if (buffer->source != from.data || (is_scalar ? buffer->rows * buffer->columns < rows * columns
                                                  : buffer->rows < rows || buffer->columns != columns)) {
        copy_block(dense_matrix(buffer->data, compute, columns), from, rows, columns);
        buffer->source = from.data, buffer->rows = rows, buffer->columns = columns;
    }
    return buffer->data;
}

/* Returns how many of the tile's elements it did. */
static int64_t evaluate_bf16(const Job *job, const Tile *tile, const void **operands, unsigned converted) {
    const PointwiseArgs *args = job->args;
    Bf16Loop *loop = loops_for(args->compute)->pointwise->on_bf16[args->row][1 + args->gradient_by];
    if (!loop)
        return 0;
    for (int i = 0; i < job->tiles.plan.operands; i++)
        if (converted >> i & 1 && tile->at[i].dtype != CT_BF16)
            return 0;
    const void *in[ROLE_COUNT] = {0};
    unsigned narrow = (converted & 1) << ROLE_COUNT;
    for (int role = 0, i = 1; role < ROLE_COUNT; i += (int)(args->roles >> role++ & 1)) {
        const int own = args->roles >> role & 1 ? i : 1;
        in[role] = converted >> own & 1 ? tile->at[own].data : operands[own - 1];
        narrow |= (converted >> own & 1) << role;
    }
    const int64_t count = tile->rows * tile->columns / BF16_LOOP_STEP * BF16_LOOP_STEP;
    loop(tile->at[0].data, in, narrow, count);
    return count;
}

static inline __attribute__((always_inline)) void prefetch_run(Matrix run, int64_t count) {
    for (int64_t byte = 0, bytes = count * dtype_size(run.dtype); byte < bytes; byte += CACHE_LINE)
        __builtin_prefetch(run.data + byte);
}

/* A tile is converted in short runs, so that memory is read and written at once, and not in turns. */
static Fault evaluate_converting(const Job *job, const Tile *tile, const void **operands,
                                 const Buffer *buffers, unsigned converted) {
    const ct_dtype compute = job->args->compute;
    const int64_t count = tile->rows * tile->columns, size = dtype_size(compute), most = RUN_BYTES / size;
    const ConvertTable *convert = isa()->convert;
    Fault fault = NO_FAULT;
    for (int64_t first = evaluate_bf16(job, tile, operands, converted); first < count; first += most) {
        const int64_t run = min64(most, count - first);
        const void *in[ROLE_COUNT] = {0};
        for (int i = 0; i < job->tiles.plan.operands; i++)
            if (converted >> i & 1 || (i > 0 && operands[i - 1] == tile->at[i].data))
                prefetch_run(matrix_moved(tile->at[i], first + 2 * most), most);
        for (int i = 1; i < job->tiles.plan.operands; i++) {
            const Matrix from = tile->at[i];
            if (converted >> i & 1)
                (*convert)[compute][from.dtype](buffers[i].data, matrix_moved(from, first).data, run);
            in[i - 1] = converted >> i & 1 ? buffers[i].data : (const char *)operands[i - 1] + first * size;
        }
        char *out = matrix_moved(tile->at[0], first).data;
        fault |= evaluate(job->args, converted & 1 ? buffers[0].data : out, in, run);
        if (converted & 1)
            (*convert)[tile->at[0].dtype][compute](out, buffers[0].data, run);
    }
    return fault;
}

static Fault run_tile(const Job *job, const Tile *tile, Buffer *buffers) {
    const ct_dtype compute = job->args->compute;
    const int64_t rows = tile->rows, columns = tile->columns;
    const bool is_direct = is_dense(tile->at[0], tile->at[0].dtype, rows, columns);
    unsigned converted = is_direct && tile->at[0].dtype != compute;
    const void *operands[ROLE_COUNT] = {0};
    for (int i = 1; i < job->tiles.plan.operands; i++) {
        if (is_direct && tile->at[i].dtype != compute &&
            is_dense(tile->at[i], tile->at[i].dtype, rows, columns))
            converted |= 1U << i, buffers[i].source = NULL;
        else
            operands[i - 1] = load(&buffers[i], tile->at[i], compute, rows, columns);
    }
    if (converted)
        return evaluate_converting(job, tile, operands, buffers, converted);
    const Fault fault =
        evaluate(job->args, is_direct ? tile->at[0].data : buffers[0].data, operands, rows * columns);
    if (!is_direct)
        copy_block(tile->at[0], dense_matrix(buffers[0].data, compute, columns), rows, columns);
    return fault;
}

static void pointwise_task(void *opaque, int64_t task, void *scratch) {
    Job *job = opaque;
    const Tiles *tiles = &job->tiles;
    Buffer buffers[PLAN_OPERANDS];
    for (int i = 0; i < PLAN_OPERANDS; i++)
        buffers[i] =
            (Buffer){.data = i < tiles->plan.operands ? (char *)scratch + i * job->buffer_bytes : NULL};

    for (int64_t index = task * tiles->per_task; index < tiles_task_end(tiles, task); index++) {
        Tile tile;
        tiles_locate(tiles, index, &tile);
        const Fault fault = run_tile(job, &tile, buffers);
        if (fault)
            job->fault = fault;
    }
}

static ct_status run_tiled(const Launch *launch, Fault *fault) {
    Job job;
    job.args = launch->args;
    atomic_init(&job.fault, NO_FAULT);
    const Tensor *tensors[PLAN_OPERANDS] = {launch->out};
    for (int i = 0; i < launch->count; i++)
        tensors[i + 1] = launch->in[i];
    tiles_plan(&job.tiles, tensors, launch->count + 1, dtype_size(job.args->compute));
    job.buffer_bytes = round_up(job.tiles.rows * job.tiles.columns * dtype_size(job.args->compute), 64);
    ct_status status =
        parallel_for(job.tiles.tasks, (size_t)((launch->count + 1) * job.buffer_bytes), pointwise_task, &job);
    *fault = job.fault;
    return status;
}

static bool is_plain_run(const Tensor *t, ct_dtype dtype, int64_t numel) {
    return t->row_major && t->dtype == dtype && t->numel == numel;
}

ct_status cpu_pointwise(const Launch *launch) {
    const PointwiseArgs *args = launch->args;
    int64_t numel = launch->out->numel;
    /* Planning would cost more than the work of a small op on plain operands. */
    bool plain = numel < 2 * (int64_t)GRAIN && is_plain_run(launch->out, args->compute, numel);
    const void *operands[ROLE_COUNT] = {0};
    for (int i = 0; plain && i < launch->count; i++) {
        plain = is_plain_run(launch->in[i], args->compute, numel);
        operands[i] = data_of(launch->in[i]);
    }
    Fault fault = plain ? evaluate(args, data_of(launch->out), operands, numel) : NO_FAULT;
    if (!plain && run_tiled(launch, &fault))
        return ct_error_code();
    return fault ? report_fault((FaultReport){fault, launch->name}) : CT_OK;
}

ScalarFormula *const *cpu_scalar_formulas(int row, ct_dtype dtype) {
    return loops_for(dtype)->pointwise->scalars[row];
}
