/* Gather and scatter. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/parallel.h"

#include <string.h>

/* Each position of the index pairs an element of `listed`, at that position, with one of `indexed`. */
enum { LISTED, INDEX, INDEXED, OPERANDS };
enum { COLUMNS_PER_TASK = 1024, SCATTERED_COLUMNS = 256, CACHED_LINE_BYTES = 1 << 16 };

typedef struct {
    char *listed, *indexed;
    const int64_t *index;
    int64_t count;
    const int64_t *strides; /* of the three operands along the run */
    int64_t position_stride;
    ct_dtype dtype;
} Run;

typedef struct {
    void (*run)(const Run *run);
    Run origin;
    int64_t element_size;
    Level along; /* the indexed dim */
    Plan others;
    bool runs_along;
    int64_t line_bytes;                  /* of `indexed`, to fetch before each run */
    int64_t height, width, down, across; /* of a task's block: along the dim, and in the first other level */
} Job;

ct_status cpu_check_index(const char *op, Tensor *index, int64_t size) {
    Layout distinct = distinct_layout(index);
    Tensor *values = tensor_view(op, index, &distinct, 0);
    if (!values)
        return ct_error_code();
    /* Read as unsigned, a negative index is larger than any size. */
    values->dtype = CT_U64;
    uint64_t largest;
    ct_status status = cpu_fold_all(values, FOLD_MAX, CT_U64, &largest);
    tensor_release(values);
    if (status || largest < (uint64_t)size)
        return status;
    return report_fault((FaultReport){BAD_INDEX, op, (int64_t)largest, size});
}

#define INLINE static inline __attribute__((always_inline))

INLINE void copy_run(const Run *run, int64_t size, bool gathers) {
    char *listed = run->listed, *indexed = run->indexed;
    const int64_t *index = run->index, count = run->count, position_stride = run->position_stride * size;
    int64_t listed_stride = run->strides[LISTED] * size, indexed_stride = run->strides[INDEXED] * size;
    int64_t index_stride = run->strides[INDEX];
    if (index_stride == 0 && listed_stride == size && indexed_stride == size) {
        indexed += *index * position_stride;
        memcpy(gathers ? listed : indexed, gathers ? indexed : listed, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        char *here = listed + i * listed_stride,
             *there = indexed + i * indexed_stride + index[i * index_stride] * position_stride;
        memcpy(gathers ? here : there, gathers ? there : here, (size_t)size);
    }
}

INLINE void add_element(char *to, const char *from, int64_t to_index, int64_t from_index, ct_dtype dtype) {
    if (dtype == CT_F32)
        ((float *)to)[to_index] += ((const float *)from)[from_index];
    else if (dtype == CT_F64)
        ((double *)to)[to_index] += ((const double *)from)[from_index];
    else
        ((uint64_t *)to)[to_index] += ((const uint64_t *)from)[from_index];
}

INLINE void scatter_add_run(const Run *run, ct_dtype dtype) {
    char *restrict to = run->indexed;
    const char *restrict from = run->listed;
    const int64_t *index = run->index, count = run->count, position_stride = run->position_stride;
    int64_t to_stride = run->strides[INDEXED], from_stride = run->strides[LISTED];
    int64_t index_stride = run->strides[INDEX];
    if (index_stride == 0 && to_stride == 1 && from_stride == 1) {
        for (int64_t i = 0, first = *index * position_stride; i < count; i++)
            add_element(to, from, first + i, i, dtype);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        add_element(to, from, i * to_stride + index[i * index_stride] * position_stride, i * from_stride,
                    dtype);
}

INLINE void copy_run_of_any_size(const Run *run, bool gathers) {
    switch (dtype_size(run->dtype)) {
    case 1: copy_run(run, 1, gathers); break;
    case 2: copy_run(run, 2, gathers); break;
    case 4: copy_run(run, 4, gathers); break;
    default: copy_run(run, 8, gathers); break;
    }
}

static void gather(const Run *run) {
    copy_run_of_any_size(run, true);
}

static void scatter(const Run *run) {
    copy_run_of_any_size(run, false);
}

static void scatter_add(const Run *run) {
    switch (run->dtype) {
    case CT_F32: scatter_add_run(run, CT_F32); break;
    case CT_F64: scatter_add_run(run, CT_F64); break;
    default: scatter_add_run(run, CT_U64); break;
    }
}

static void index_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    const Level *along = &job->along, *beside = &job->others.levels[0];
    int64_t row = task / job->across % job->down * job->height, column = task % job->across * job->width;
    int64_t rows = min64(job->height, along->size - row), columns = min64(job->width, beside->size - column);
    int64_t at[PLAN_OPERANDS];
    plan_offsets(&job->others, 1, task / job->across / job->down, at);
    for (int i = 0; i < OPERANDS; i++)
        at[i] += row * along->strides[i] + column * beside->strides[i];

    const int64_t *step = job->runs_along ? beside->strides : along->strides;
    Run run = job->origin;
    run.count = job->runs_along ? rows : columns;
    run.strides = job->runs_along ? along->strides : beside->strides;
    for (int64_t i = 0; i < (job->runs_along ? columns : rows); i++) {
        run.listed = job->origin.listed + (at[LISTED] + i * step[LISTED]) * job->element_size;
        run.indexed = job->origin.indexed + (at[INDEXED] + i * step[INDEXED]) * job->element_size;
        run.index = job->origin.index + at[INDEX] + i * step[INDEX];
        /* No prefetcher follows jumps within a line of which most will be needed. */
        for (int64_t byte = 0; byte < job->line_bytes; byte += CACHE_LINE)
            __builtin_prefetch(run.indexed + byte);
        job->run(&run);
    }
}

/* A scatter may hit one element twice along the dim, so only a gather is cut along it. */
static ct_status pair_up(const Launch *launch, Tensor *listed, Tensor *indexed, void (*run)(const Run *run)) {
    const IndexArgs *args = launch->args;
    const int dim = args->dim;
    Tensor *index = launch->in[1];
    if (index->numel == 0)
        return CT_OK;
    if (!args->is_checked && cpu_check_index(launch->name, index, axis_of(indexed, dim).size))
        return ct_error_code();
    Job job = {
        .run = run,
        .origin = {data_of(listed), data_of(indexed), (const int64_t *)data_of(index),
                   .position_stride = axis_of(indexed, dim).stride, .dtype = listed->dtype},
        .element_size = dtype_size(listed->dtype),
        .along = {axis_of(index, dim).size, {axis_of(listed, dim).stride, axis_of(index, dim).stride, 0}},
    };
    plan_over(&job.others, index, ~(1U << dim), (const Tensor *[]){listed, index, indexed}, OPERANDS);
    const Level *beside = &job.others.levels[0];
    int64_t step_along = abs64(job.origin.position_stride), step_beside = 0;
    for (int i = 0; i < OPERANDS; i++)
        step_along += abs64(job.along.strides[i]), step_beside += abs64(beside->strides[i]);
    job.runs_along = beside->size == 1 || (job.along.size > 1 && step_along < step_beside);
    bool cut_along = listed == launch->out;
    /* Where each column has an index of its own, each keeps cache lines of its own in use. */
    const int64_t runs =
        ceil_div(beside->size, beside->strides[INDEX] ? SCATTERED_COLUMNS : COLUMNS_PER_TASK);
    int64_t least_width = job.runs_along ? 1 : ceil_div(beside->size, runs);
    job.height = cut_along ? min64(job.along.size, GRAIN / least_width) : job.along.size;
    job.width = max64(least_width, GRAIN / job.height);
    job.down = ceil_div(job.along.size, job.height);
    job.across = ceil_div(beside->size, job.width);
    const int64_t line_bytes = axis_of(indexed, dim).size * job.element_size;
    if (job.runs_along && job.origin.position_stride == 1 &&
        line_bytes <= min64(CACHED_LINE_BYTES, job.height * CACHE_LINE / 2))
        job.line_bytes = line_bytes;
    int64_t tasks = job.down * job.across * plan_count(&job.others, 1);
    if (index->numel >= GRAIN)
        return parallel_for(tasks, 0, index_task, &job);
    for (int64_t task = 0; task < tasks; task++)
        index_task(&job, task, NULL);
    return CT_OK;
}

ct_status cpu_gather(const Launch *launch) {
    return pair_up(launch, launch->out, launch->in[0], gather);
}

ct_status cpu_scatter(const Launch *launch) {
    const bool overwrites = ((const IndexArgs *)launch->args)->overwrites;
    if (!overwrites && is_half(launch->out->dtype))
        return cpu_add_half_rows(launch);
    return pair_up(launch, launch->in[0], launch->out, overwrites ? scatter : scatter_add);
}
