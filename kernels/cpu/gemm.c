/* Chooses the kernel for a product, and cuts the work into blocks of c and steps of the inner dim. */
#include "kernels/cpu/gemm.h"

#include "kernels/cpu/blis_gemm.h"
#include "kernels/cpu/gemm_step.h"
#include "kernels/cpu/parallel.h"

enum {
    L1_BYTES = 32 << 10,
    PACKED_B_BYTES = 256 << 10, /* stays in L2 while the rows of a stream past */
    ALIASING_STRIDE = 512,      /* bytes: rows this far apart compete for a few cache sets */
    TILES_DEPTH = 256,
    STREAMED_DEPTH = 16, /* rows of an unpacked b that the prefetchers can follow at once */
    DOTS_DEPTH = 4096,
    DOTS_ROWS = 4,
    UNPACKED_ROWS = 8, /* up to here, packing b costs more than it saves */
    BLIS_FROM = 512,
    BLIS_BLOCK = 1024,
    TASK_WORK = 300000,    /* f32 multiply-adds that repay moving their data to another core */
    ROW_PREFERENCE = 4,    /* cutting by rows leaves them with the thread that the next op gives them to */
    INTERLEAVED_RUN = 128, /* rows or terms, of all the batches, that stay in L2 */
    TINY_WORK = 64,        /* multiply-adds that take less than setting a tile up */
    TINY_PER_TASK = 512,
    LARGE_B = 40000,
    MOST_SPLITS = 64,
    MOST_PARTIAL_RESULTS = 1 << 17,
};

/* The inner dim of each term is walked in steps of `depth`, and each split takes a run of the steps. */
typedef struct {
    const Product *product;
    GemmMethod method;
    int64_t depth, steps_per_term, steps, splits, split_stride;
    int64_t height, width, down, across, blocks, tasks;
    bool is_interleaved; /* then the batches are the inner loop */
} Job;

/* Whether a's batches lie between its elements along a dim with this stride, so that memory is best cut along
 * that. */
static bool interleaves(const Product *p, int64_t stride) {
    const int64_t batch_stride = p->batches.levels[0].strides[PRODUCT_A];
    return p->batches.depth == 1 && batch_stride > 0 && stride > batch_stride;
}

static void run_block(const Job *job, int64_t index, char *scratch) {
    const Product *p = job->product;
    const int64_t batches = job->blocks / (job->across * job->down * job->splits), line = index / job->across;
    const int64_t part = job->is_interleaved ? line / batches : line % (job->down * job->splits);
    const int64_t column = index % job->across * job->width, row = part % job->down * job->height,
                  split = part / job->down;
    int64_t batch[PLAN_OPERANDS], term[PLAN_OPERANDS];
    plan_offsets(&p->batches, 0, job->is_interleaved ? line % batches : line / (job->down * job->splits),
                 batch);
    GemmStep whole = {.a = matrix_moved(p->a, batch[PRODUCT_A]),
                      .b = matrix_moved(p->b, batch[PRODUCT_B]),
                      .c = matrix_moved(p->c, batch[PRODUCT_C] + split * job->split_stride),
                      .addend = matrix_moved(p->addend, batch[PRODUCT_ADDEND]),
                      .has_addend = p->has_addend && split == 0};
    whole = step_part(whole, row, min64(job->height, p->m - row), column, min64(job->width, p->n - column));

    for (int64_t i = job->steps * split / job->splits; i < job->steps * (split + 1) / job->splits; i++) {
        int64_t first = i % job->steps_per_term * job->depth;
        plan_offsets(&p->terms, 0, i / job->steps_per_term, term);
        GemmStep step = whole;
        step.k = min64(job->depth, p->k - first);
        step.a = matrix_at(matrix_moved(whole.a, term[PRODUCT_A]), 0, first);
        step.b = matrix_at(matrix_moved(whole.b, term[PRODUCT_B]), first, 0);
        run_gemm_step(&job->method, &step, scratch);
        whole.addend = whole.c, whole.has_addend = true;
    }
}

static void gemm_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    for (int64_t i = job->blocks * task / job->tasks; i < job->blocks * (task + 1) / job->tasks; i++)
        run_block(job, i, scratch);
}

/* A small product is one step, and cutting it up would cost as much as running it. */
static void single_step_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const Product *p = job->product;
    run_gemm_step(&job->method, &(GemmStep){p->m, p->n, p->k, p->a, p->b, p->c, p->addend, p->has_addend},
                  scratch);
}

static bool is_tiny_batch(const Product *p) {
    return p->batches.depth > 0 && p->terms.depth == 0 && !p->has_addend && p->k <= TINY_WORK &&
           p->m * p->n * p->k <= TINY_WORK && p->a.dtype == p->c.dtype && p->b.dtype == p->c.dtype;
}

static void tiny_task(void *opaque, int64_t task, void *scratch) {
    const Product *p = opaque;
    const Level *inner = &p->batches.levels[0];
    TinyProduct one = {p->m, p->n, p->k, p->a, p->b, p->c, 1};
    for (int64_t index = task * TINY_PER_TASK, end = min64(plan_count(&p->batches, 0), index + TINY_PER_TASK);
         index < end;) {
        int64_t at[PLAN_OPERANDS];
        plan_offsets(&p->batches, 0, index, at);
        for (int64_t i = 0, run = min64(end - index, inner->size - index % inner->size); i < run;
             i++, index++) {
            one.a.data = matrix_moved(p->a, at[PRODUCT_A] + i * inner->strides[PRODUCT_A]).data;
            one.b.data = matrix_moved(p->b, at[PRODUCT_B] + i * inner->strides[PRODUCT_B]).data;
            one.c.data = matrix_moved(p->c, at[PRODUCT_C] + i * inner->strides[PRODUCT_C]).data;
            loops_for(p->c.dtype)->gemm->tiny(&one);
        }
    }
}

static bool suits_blis(const Product *p) {
    return min64(min64(p->m, p->n), p->k) >= BLIS_FROM && blis_is_preferred() &&
           blis_accepts(p->a, p->m, p->k, p->c.dtype) && blis_accepts(p->b, p->k, p->n, p->c.dtype);
}

static bool suits_dots(const Product *p, const GemmLoops *loops) {
    return min64(p->m, p->n) <= DOTS_ROWS && p->k >= loops->lanes && p->a.dtype == p->c.dtype &&
           p->b.dtype == p->c.dtype && p->a.column_stride == 1 && p->b.row_stride == 1;
}

/* Contiguous columns of b are read in pairs, which must be aligned. */
static bool suits_pairs(const Product *p) {
    if (p->a.dtype != CT_BF16 || p->b.dtype != CT_BF16 || p->c.dtype != CT_F32 || p->m <= UNPACKED_ROWS ||
        !pair_loops())
        return false;
    int64_t odd = p->k | p->b.column_stride | (int64_t)((uintptr_t)p->b.data / 2);
    for (int d = 0; d < p->batches.depth; d++)
        odd |= p->batches.levels[d].strides[PRODUCT_B];
    for (int d = 0; d < p->terms.depth; d++)
        odd |= p->terms.levels[d].strides[PRODUCT_B];
    return p->b.column_stride == 1 || (p->b.row_stride == 1 && odd % 2 == 0);
}

/* Decides what to pack, and returns the deepest step. */
static int64_t prepare_tiles(const Product *p, GemmMethod *method) {
    int64_t size = dtype_size(p->c.dtype), a_stride = abs64(p->a.column_stride) * size;
    /* A transposed a takes a cache line for each element of the depth. */
    int64_t depth = p->a.column_stride == 1 ? TILES_DEPTH : TILES_DEPTH / 2;
    bool b_is_plain = p->b.dtype == p->c.dtype && (p->b.column_stride == 1 || p->n == 1);
    bool b_is_small = abs64(p->b.row_stride) * size <= L1_BYTES / min64(p->k, depth);
    method->pack_b = !b_is_plain || (p->m > UNPACKED_ROWS && !b_is_small);
    /* The fewer the sets, the fewer panels it takes to repay packing. */
    const int64_t panels = ceil_div(p->n, method->loops->panel_width);
    const bool aliases = a_stride > 0 && (a_stride % (4 * (int64_t)ALIASING_STRIDE) == 0
                                              ? panels > 1
                                              : a_stride % ALIASING_STRIDE == 0 && panels >= 8);
    method->pack_a = p->a.dtype != p->c.dtype || aliases;
    return method->pack_b || b_is_small ? depth : p->m <= 2 ? STREAMED_DEPTH : 2 * STREAMED_DEPTH;
}

/* In units of TASK_WORK. A skinny product is bound by memory, and takes as long as a slightly fatter one. */
static int64_t worthwhile_tasks(const Product *p) {
    double work = (double)max64(p->m, DOTS_ROWS) * (double)p->n * (double)max64(p->k, DOTS_ROWS) *
                  (double)plan_count(&p->terms, 0) * (double)plan_count(&p->batches, 0);
    double tasks = work * (double)dtype_size(p->c.dtype) / sizeof(float) / TASK_WORK;
    return tasks < 1 ? 1 : tasks > INT32_MAX ? INT32_MAX : (int64_t)tasks;
}

/* The least depth of a split. A b that is far larger than c, as a layer's weight often is, is best cut where
 * its memory is: each thread then reads a stretch of its own, the one that it updates. */
static int64_t least_split_depth(const Product *p) {
    if (interleaves(p, p->a.column_stride))
        return INTERLEAVED_RUN;
    const bool has_large_b =
        p->batches.depth == 0 && p->b.column_stride == 1 && p->k * p->n >= LARGE_B && worthwhile_tasks(p) > 1;
    return has_large_b ? min64(max64(2 * p->m, TILES_DEPTH / 2), DOTS_DEPTH) : DOTS_DEPTH;
}

static void choose_method(Job *job) {
    const Product *p = job->product;
    GemmMethod *method = &job->method;
    method->loops = loops_for(p->c.dtype)->gemm;
    method->kernel = suits_pairs(p)                      ? BY_PAIRS
                     : job->splits == 1 && suits_blis(p) ? BY_BLIS
                     : suits_dots(p, method->loops)      ? BY_DOTS
                                                         : BY_TILES;
    if (method->kernel == BY_PAIRS)
        method->loops = pair_loops(), method->pack_a = method->pack_b = true;
    int64_t deepest = method->kernel == BY_BLIS    ? p->k
                      : method->kernel == BY_PAIRS ? 2 * (int64_t)TILES_DEPTH
                      : method->kernel == BY_DOTS  ? DOTS_DEPTH
                                                   : prepare_tiles(p, method);
    /* Every split needs a step. */
    if (job->splits > 1)
        deepest = min64(deepest, p->k * plan_count(&p->terms, 0) / job->splits / 2 * 2);
    if (job->splits > 1 && interleaves(p, p->a.column_stride))
        deepest = min64(deepest, INTERLEAVED_RUN);
    job->steps_per_term = ceil_div(p->k, deepest);
    job->depth = min64(deepest, round_up(ceil_div(p->k, job->steps_per_term), STREAMED_DEPTH));
    job->steps = job->steps_per_term * plan_count(&p->terms, 0);
}

static void set_blocks(Job *job, int64_t down, int64_t across) {
    const Product *p = job->product;
    job->height = ceil_div(p->m, down);
    job->width = min64(p->n, round_up(ceil_div(p->n, across), job->method.loops->panel_width));
    job->down = ceil_div(p->m, job->height);
    job->across = ceil_div(p->n, job->width);
    job->blocks = job->down * job->across * job->splits * plan_count(&p->batches, 0);
}

/* BLIS's bits depend on the sizes that it is given, so its blocks follow from the shape alone. */
static void cut_for_blis(Job *job) {
    const Product *p = job->product;
    int64_t down = 1, across = 1, side = max64(p->m, p->n) > 2 * (int64_t)BLIS_BLOCK ? BLIS_BLOCK : BLIS_FROM;
    while (down * across < 2 || p->m / down > side || p->n / across > side)
        *(p->m / down >= p->n / across ? &down : &across) *= 2;
    set_blocks(job, down, across);
    job->tasks = job->blocks;
}

/* The tile kernels give the same bits however c is cut, so they take the largest blocks that occupy every
 * thread. */
static void cut_for_tiles(Job *job) {
    const Product *p = job->product;
    int64_t products = job->splits * plan_count(&p->batches, 0), panel = job->method.loops->panel_width;
    int64_t worthwhile = worthwhile_tasks(p), threads = min64(worthwhile, threads_at_hand());
    int64_t down = interleaves(p, p->a.row_stride) ? ceil_div(p->m, INTERLEAVED_RUN) : 1,
            across = job->method.pack_b
                         ? ceil_div(p->n, PACKED_B_BYTES / (job->depth * dtype_size(p->c.dtype)))
                         : 1;
    for (int64_t blocks; (blocks = products * down * across) % threads != 0 && blocks < 8 * threads;)
        *(ROW_PREFERENCE * p->m / down >= p->n / across || p->n / across <= panel ? &down : &across) += 1;
    set_blocks(job, down, across);
    /* Smaller tasks let a fast thread help a slow one. */
    job->tasks = min64(job->blocks, worthwhile > 64 * threads ? 16 * threads : threads);
}

int64_t gemm_splits(const Product *p) {
    const int64_t results = p->m * p->n * plan_count(&p->batches, 0), depth = p->k * plan_count(&p->terms, 0);
    const int64_t least = least_split_depth(p);
    int64_t splits = 1;
    while (splits < MOST_SPLITS && depth / splits >= 2 * least &&
           results * 2 * splits <= MOST_PARTIAL_RESULTS)
        splits *= 2;
    return splits;
}

ct_status gemm(const Product *product, int64_t splits, int64_t split_stride) {
    if (is_tiny_batch(product))
        return parallel_for(ceil_div(plan_count(&product->batches, 0), TINY_PER_TASK), 0, tiny_task,
                            (void *)product);
    Job job = {.product = product, .splits = splits, .split_stride = split_stride};
    job.is_interleaved = interleaves(product, max64(product->a.row_stride, product->a.column_stride));
    choose_method(&job);
    GemmMethod *method = &job.method;
    if (method->kernel == BY_BLIS) {
        cut_for_blis(&job);
        return blis_has_room(min64(job.tasks, threads_at_hand()))
                   ? parallel_for(job.tasks, 0, gemm_task, &job)
                   : CT_ERR_MEMORY;
    }
    bool single = job.steps == 1 && product->batches.depth == 0 && worthwhile_tasks(product) == 1 &&
                  product->n * job.depth * dtype_size(product->c.dtype) <= PACKED_B_BYTES;
    job.width = product->n, job.tasks = 1;
    if (!single)
        cut_for_tiles(&job);
    /* An unpacked b still has its last panel packed if that ends inside a vector. */
    int64_t panel = method->loops->panel_width, column_bytes = job.depth * dtype_size(product->c.dtype);
    int64_t packed_columns = method->pack_b                      ? round_up(job.width, panel)
                             : product->n % method->loops->lanes ? panel
                                                                 : 0;
    method->packed_b_bytes = method->kernel != BY_DOTS ? (size_t)(packed_columns * column_bytes) : 0;
    return parallel_for(job.tasks,
                        method->packed_b_bytes + (size_t)(method->pack_a ? PACKED_A_ROWS * column_bytes : 0),
                        single ? single_step_task : gemm_task, &job);
}
