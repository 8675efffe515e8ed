/* Feeds the line loops with panels of contiguous lines, from operands of any strides and dtypes. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/parallel.h"

enum { PANEL_ELEMENTS = 4096, STRIDED_LINES = 32, OPERANDS = 4, TASKS_WANTED = 256 };

/* Scans take a line in stretches. The others take it whole. */
typedef enum { SCANS, FLOAT_LINES, ORDERS } Family;

static const struct {
    Family family;
    unsigned indices; /* a bit for each operand that holds positions; operand 0 is the result */
} kinds[LINE_COUNT] = {
    [LINE_SOFTMAX] = {FLOAT_LINES, 0},
    [LINE_LOG_SOFTMAX] = {FLOAT_LINES, 0},
    [LINE_LOGSUMEXP] = {FLOAT_LINES, 0},
    [LINE_CROSS_ENTROPY] = {FLOAT_LINES, 1U << 2},
    [LINE_CROSS_ENTROPY_GRAD] = {FLOAT_LINES, 1U << 2},
    [LINE_SOFTMAX_GRAD] = {FLOAT_LINES, 0},
    [LINE_LOG_SOFTMAX_GRAD] = {FLOAT_LINES, 0},
    [LINE_OTHERS_PRODUCT] = {FLOAT_LINES, 0},
    [LINE_ARGMAX] = {SCANS, 1U << 0},
    [LINE_ARGMIN] = {SCANS, 1U << 0},
    [LINE_ARG_CUMMAX] = {SCANS, 1U << 0},
    [LINE_ARG_CUMMIN] = {SCANS, 1U << 0},
    [LINE_ARGSORT] = {ORDERS, 1U << 0},
    [LINE_ARGSORT_DESCENDING] = {ORDERS, 1U << 0},
    [LINE_SEARCH] = {ORDERS, 1U << 0},
};

typedef struct {
    LineLoop *loop;
    Plan plan;
    int operands;
    Matrix origins[OPERANDS]; /* rows are lines */
    ct_dtype dtypes[OPERANDS];
    int64_t lengths[OPERANDS];
    int64_t length, stretch, lines; /* of a line; of a panel; in a panel */
    int64_t panels_per_run, panels, panels_per_task;
    size_t buffer_bytes;
} Job;

static void run_panel(const Job *job, int64_t index, char *buffers) {
    int64_t offsets[PLAN_OPERANDS], first = index % job->panels_per_run * job->lines;
    plan_offsets(&job->plan, 1, index / job->panels_per_run, offsets);
    Carry carry[PANEL_LINES];
    Panel panel = {.lines = min64(job->lines, job->plan.levels[0].size - first),
                   .spare = buffers + (size_t)job->operands * job->buffer_bytes,
                   .carry = carry};
    for (; panel.start < job->length; panel.start += job->stretch) {
        panel.length = min64(job->stretch, job->length - panel.start);
        Matrix at[OPERANDS] = {0};
        int64_t columns[OPERANDS] = {0};
        for (int i = 0; i < job->operands; i++) {
            at[i] = matrix_at(matrix_moved(job->origins[i], offsets[i]), first, panel.start);
            columns[i] = job->lengths[i] == job->length ? panel.length : job->lengths[i];
            if (i > 0)
                panel.in[i - 1] = dense_block(at[i], job->dtypes[i], panel.lines, columns[i],
                                              buffers + (size_t)i * job->buffer_bytes);
        }
        panel.out_length = columns[0];
        bool direct = is_dense(at[0], job->dtypes[0], panel.lines, columns[0]);
        panel.out = direct ? at[0].data : buffers;
        job->loop(&panel);
        if (!direct)
            copy_block(at[0], dense_matrix(buffers, job->dtypes[0], columns[0]), panel.lines, columns[0]);
    }
}

static void lines_task(void *opaque, int64_t task, void *scratch) {
    const Job *job = opaque;
    int64_t end = min64(job->panels, (task + 1) * job->panels_per_task);
    for (int64_t index = task * job->panels_per_task; index < end; index++)
        run_panel(job, index, scratch);
}

static void cut(Job *job, bool whole_lines) {
    int64_t run = job->plan.levels[0].size;
    /* Lines that lie across memory are taken several at a time, to use whole cache lines. */
    bool strided = job->origins[1].row_stride &&
                   abs64(job->origins[1].row_stride) < abs64(job->origins[1].column_stride);
    int64_t least_lines = strided ? min64(run, STRIDED_LINES) : 1;
    job->stretch = whole_lines ? job->length : min64(job->length, PANEL_ELEMENTS / least_lines);
    int64_t longest = whole_lines ? max64(job->length, job->lengths[0]) : job->stretch;
    job->lines = min64(min64(run, PANEL_LINES), max64(least_lines, PANEL_ELEMENTS / longest));
    job->panels_per_run = ceil_div(run, job->lines);
    job->panels = job->panels_per_run * plan_count(&job->plan, 1);
    int64_t tasks = plan_count(&job->plan, 0) * job->length / (GRAIN / 4);
    job->panels_per_task = ceil_div(job->panels, max64(1, min64(tasks, TASKS_WANTED)));
    job->buffer_bytes = (size_t)round_up(job->lines * longest * (int64_t)sizeof(int64_t), 64);
}

ct_status cpu_lines(const Launch *launch) {
    const LineArgs *args = launch->args;
    unsigned indices = kinds[args->kind].indices;
    Family family = kinds[args->kind].family;
    const Tensor *tensors[OPERANDS] = {launch->out};
    for (int i = 0; i < launch->count; i++)
        tensors[i + 1] = launch->in[i];
    ct_dtype compute = compute_dtype(tensors[indices & 1]->dtype);

    Job job = {.operands = launch->count + 1, .length = axis_of(launch->in[0], args->dim).size};
    const TypedLoops *loops = loops_for(compute);
    job.loop = (*(family == SCANS         ? loops->scans
                  : family == FLOAT_LINES ? loops->float_lines
                                          : loops->orders))[args->kind];
    plan_over(&job.plan, launch->out, ~(1U << args->dim), tensors, job.operands);
    for (int i = 0; i < job.operands; i++) {
        Axis along = axis_of(tensors[i], args->dim);
        job.lengths[i] = along.size;
        job.dtypes[i] = indices >> i & 1 ? CT_I64 : compute;
        job.origins[i] = (Matrix){data_of(tensors[i]), tensors[i]->dtype, job.plan.levels[0].strides[i],
                                  along.size == 1 ? 0 : along.stride};
        if (i > 0 && indices >> i & 1 && cpu_check_index(launch->name, launch->in[i - 1], job.length))
            return ct_error_code();
    }
    cut(&job, family != SCANS);
    size_t spare_bytes = family == ORDERS ? (size_t)job.length * SORT_BYTES_PER_ELEMENT : job.buffer_bytes;
    return parallel_for(ceil_div(job.panels, job.panels_per_task),
                        (size_t)job.operands * job.buffer_bytes + spare_bytes, lines_task, &job);
}
