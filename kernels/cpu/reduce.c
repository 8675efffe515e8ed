/* Folds dims pairwise, in an order that depends on the shape alone. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"
#include "tensor/pool.h"

#include <stdalign.h>

enum {
    MOST_WIDTH = 1024, /* results that one task keeps at once */
    STAGE_ELEMENTS = 4096,
    ROWS_PER_PIECE = 64,
    LEAST_VECTOR_RUN = 16,
    TASKS_WANTED = 32,
};

/* A task folds a range of pieces into a block of adjacent results. A piece is a stretch of the innermost
 * folded level. Vectors run along the piece, or across the results if those are closer in memory. */
typedef struct {
    const FoldLoops *loops;
    const FoldLoop *fold;
    ct_dtype compute;
    Plan kept;   /* operands: in, out */
    Plan folded; /* operand: in */
    Matrix in;   /* rows are results and columns are terms */
    Matrix out;
    bool across, squares;
    int64_t width, blocks_per_run, blocks, blocks_per_task;
    int64_t piece_length, pieces_per_run, pieces, splits;
    int64_t divisor; /* 0 for none */
    char *partials;  /* [block][split][width], if there are several splits */
} Job;

typedef struct {
    Matrix in, out;
    int64_t width;
} Block;

static Block locate(const Job *job, int64_t index) {
    int64_t offsets[PLAN_OPERANDS], first = index % job->blocks_per_run * job->width;
    plan_offsets(&job->kept, 1, index / job->blocks_per_run, offsets);
    return (Block){matrix_at(matrix_moved(job->in, offsets[0]), first, 0),
                   matrix_at(matrix_moved(job->out, offsets[1]), 0, first),
                   min64(job->width, job->kept.levels[0].size - first)};
}

static __attribute__((noinline)) void fold_piece(const Job *job, const Block *block, int64_t piece,
                                                 void *totals) {
    int64_t offsets[PLAN_OPERANDS], first = piece % job->pieces_per_run * job->piece_length;
    plan_offsets(&job->folded, 1, piece / job->pieces_per_run, offsets);
    Matrix in = matrix_at(matrix_moved(block->in, offsets[0]), 0, first);
    int64_t terms = min64(job->piece_length, job->folded.levels[0].size - first);
    int64_t rows = job->across ? terms : block->width, length = job->across ? block->width : terms;
    if (job->across) {
        in = transposed(in);
        job->fold->identity(totals, length);
    }
    alignas(64) uint64_t stage[STAGE_ELEMENTS];
    bool direct = !job->squares && in.dtype == job->compute && (in.column_stride == 1 || length == 1);
    for (int64_t row = 0, step = direct ? rows : STAGE_ELEMENTS / length; row < rows; row += step) {
        int64_t count = min64(step, rows - row), stride = direct ? in.row_stride : length;
        const void *data =
            direct ? in.data : dense_block(matrix_at(in, row, 0), job->compute, count, length, stage);
        if (job->squares) {
            map_row(loops_for(job->compute)->pointwise, ROW_square, stage, data, count * length);
            data = stage;
        }
        if (job->across)
            job->fold->rows(totals, data, count, length, stride);
        else
            job->fold->lines((char *)totals + row * dtype_size(job->compute), data, count, length, stride);
    }
}

static void fold_pieces(const Job *job, const Block *block, int64_t first, int64_t count, void *totals) {
    if (count == 1) {
        fold_piece(job, block, first, totals);
        return;
    }
    alignas(64) uint64_t second_half[MOST_WIDTH];
    fold_pieces(job, block, first, count / 2, totals);
    fold_pieces(job, block, first + count / 2, count - count / 2, second_half);
    job->fold->rows(totals, second_half, 1, block->width, 0);
}

static void finish(const Job *job, const Block *block, void *totals) {
    if (job->divisor)
        job->loops->divide(totals, block->width, job->divisor);
    copy_block(block->out, dense_matrix(totals, job->compute, 0), 1, block->width);
}

static char *partial(const Job *job, int64_t block, int64_t split) {
    return job->partials + (block * job->splits + split) * job->width * dtype_size(job->compute);
}

static void whole_blocks_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    alignas(64) uint64_t totals[MOST_WIDTH];
    int64_t end = min64(job->blocks, (task + 1) * job->blocks_per_task);
    for (int64_t index = task * job->blocks_per_task; index < end; index++) {
        Block block = locate(job, index);
        fold_pieces(job, &block, 0, job->pieces, totals);
        finish(job, &block, totals);
    }
}

static void split_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    int64_t index = task % job->blocks, split = task / job->blocks;
    int64_t first = job->pieces * split / job->splits, end = job->pieces * (split + 1) / job->splits;
    Block block = locate(job, index);
    fold_pieces(job, &block, first, end - first, partial(job, index, split));
}

static ct_status run_split(Job *job) {
    size_t bytes = (size_t)(job->blocks * job->splits * job->width * dtype_size(job->compute));
    if (!(job->partials = pool_take(bytes)))
        return CT_ERR_MEMORY;
    parallel_for(job->blocks * job->splits, 0, split_task, job);
    for (int64_t index = 0; index < job->blocks; index++) {
        Block block = locate(job, index);
        job->fold->rows(partial(job, index, 0), partial(job, index, 1), job->splits - 1, block.width,
                        job->width);
        finish(job, &block, partial(job, index, 0));
    }
    pool_give(job->partials, bytes);
    return CT_OK;
}

static void cut(Job *job, int64_t numel) {
    const Level *results = &job->kept.levels[0], *terms = &job->folded.levels[0];
    job->across =
        results->size >= LEAST_VECTOR_RUN &&
        (terms->size == 1 || (results->strides[0] && abs64(results->strides[0]) < abs64(terms->strides[0])));
    bool lines_are_strided = results->strides[0] && abs64(results->strides[0]) < abs64(terms->strides[0]);
    job->piece_length = min64(terms->size, job->across ? ROWS_PER_PIECE : STAGE_ELEMENTS);
    job->pieces_per_run = ceil_div(terms->size, job->piece_length);
    job->pieces = job->pieces_per_run * plan_count(&job->folded, 1);
    int64_t width = job->across || lines_are_strided ? MOST_WIDTH : GRAIN / job->piece_length;
    job->width = min64(results->size, min64(width, MOST_WIDTH));
    job->blocks_per_run = ceil_div(results->size, job->width);
    job->blocks = job->blocks_per_run * plan_count(&job->kept, 1);
    int64_t tasks = max64(1, numel / GRAIN);
    job->splits = min64(job->pieces, ceil_div(min64(tasks, TASKS_WANTED), job->blocks));
    job->blocks_per_task = ceil_div(job->blocks, min64(tasks, 8 * (int64_t)TASKS_WANTED));
}

/* results is the tensor that out lies in, or NULL for a single result. */
static ct_status reduce(Matrix out, const Tensor *results, const Tensor *in, const ReduceArgs *args,
                        ct_dtype compute) {
    Job job;
    job.compute = compute;
    job.squares = args->squares;
    job.loops = loops_for(compute)->fold;
    job.fold = &job.loops->of[args->fold];
    plan_reduction(&job.kept, &job.folded, in, results, args->dims);
    job.in = (Matrix){data_of(in), in->dtype, job.kept.levels[0].strides[0], job.folded.levels[0].strides[0]};
    job.out = out;
    job.out.column_stride = job.kept.levels[0].strides[1];
    job.divisor = args->mean ? plan_count(&job.folded, 0) : 0;
    cut(&job, in->numel);
    if (job.splits > 1)
        return run_split(&job);
    return parallel_for(ceil_div(job.blocks, job.blocks_per_task), 0, whole_blocks_task, &job);
}

ct_status cpu_reduce(const Launch *launch) {
    const ReduceArgs *args = launch->args;
    const Tensor *in = launch->in[0], *out = launch->out;
    return reduce(dense_matrix(data_of(out), out->dtype, 0), out, in, args, compute_dtype(out->dtype));
}

ct_status cpu_fold_all(Tensor *t, Fold fold, ct_dtype dtype, void *result) {
    return reduce(dense_matrix(result, dtype, 0), NULL, t, &(ReduceArgs){fold, ALL_DIMS, false}, dtype);
}

ct_status cpu_add_partials(Tensor *out, Tensor *partials) {
    return cpu_reduce(&(Launch){"sum", out, &partials, 1, &(ReduceArgs){FOLD_SUM, 1}});
}
