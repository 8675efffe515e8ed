#include "cuda/grid.h"

/* Every segment merges all the summaries of its line, so there must not be very many. */
enum { MOST_SEGMENTS = 2048, MOST_SEGMENTS_ACROSS = 256 };

static const char *file_for(LineKind kind) {
    switch (kind) {
    case LINE_SOFTMAX_GRAD:
    case LINE_LOG_SOFTMAX_GRAD: return "softmax_gradient.cu";
    case LINE_OTHERS_PRODUCT:
    case LINE_CUMSUM:
    case LINE_CUMPROD:
    case LINE_RECURRENCE: return "totals.cu";
    case LINE_ARGMAX:
    case LINE_ARGMIN:
    case LINE_ARG_CUMMAX:
    case LINE_ARG_CUMMIN: return "extremes.cu";
    default: return "softmax.cu";
    }
}

static bool walk(Gpu *gpu, const Variant *variant, LineParameters *p, bool one_result) {
    const Level *lines = p->lines.levels;
    bool across = lines->size > 1 && lines->strides[1] && abs64(lines->strides[1]) < abs64(p->strides[1]);
    Staffing staffing = staff(p->count, ceil_div(p->length, variant->width), across ? lines->size : 1,
                              across ? MOST_SEGMENTS_ACROSS : MOST_SEGMENTS);
    p->team = staffing.team, p->segments = staffing.splits;
    p->segment_length = staffing.steps_per_split * variant->width;
    p->teams = p->count * p->segments;
    if (p->segments == 1)
        return launch_teams(gpu, variant, &staffing, p->teams, p);

    Tensor *summaries = gpu_temporary(gpu, CT_U8, row_major(CT_DIMS(p->teams, SUMMARY_BYTES)));
    if (!summaries)
        return false;
    p->summaries = data_of(summaries), p->summarises = true;
    bool ok = launch_teams(gpu, variant, &staffing, p->teams, p);
    p->teams = one_result ? p->count : p->teams, p->summarises = false;
    ok = ok && launch_teams(gpu, variant, &staffing, p->teams, p);
    tensor_release(summaries);
    return ok;
}

/* tensors[0] is the result. */
static bool run_lines(Gpu *gpu, const LineArgs *args, const Tensor *const *tensors, int count,
                      bool backwards) {
    const Tensor *out = tensors[0], *in = tensors[1];
    const char *file = file_for(args->kind);
    bool gives_positions = args->kind >= LINE_ARGMAX && args->kind <= LINE_ARG_CUMMIN;
    Variant variant = {file, .kind = (uint8_t)args->kind,
                       .compute = (uint8_t)compute_dtype((gives_positions ? in : out)->dtype),
                       .width = (uint16_t)min64(VECTOR_BYTES / dtype_size(in->dtype), 8)};
    LineParameters p = {.length = axis_of(in, args->dim).size, .alarm = alarm_of(gpu)};
    plan_over(&p.lines, out, ~(1U << args->dim), tensors, count);
    p.count = plan_count(&p.lines, 0);
    for (int i = 0; i < count; i++) {
        Axis along = axis_of(tensors[i], args->dim);
        p.operands[i] = bind_operand(&variant, i, tensors[i]);
        p.strides[i] = along.size == 1 ? 0 : backwards ? -along.stride : along.stride;
        p.operands[i].data -= backwards ? (along.size - 1) * p.strides[i] * dtype_size(tensors[i]->dtype) : 0;
    }
    return walk(gpu, &variant, &p, axis_of(out, args->dim).size == 1);
}

static bool others_product(Gpu *gpu, const Launch *launch) {
    const Tensor *out = launch->out, *in = launch->in[0];
    Tensor *before = gpu_temporary(gpu, compute_dtype(out->dtype), dense_like(out));
    bool ok = before && run_lines(gpu, launch->args, (const Tensor *[]){before, in}, 2, false) &&
              run_lines(gpu, launch->args, (const Tensor *[]){out, in, before}, 3, true);
    tensor_release(before);
    return ok;
}

bool gpu_lines(Gpu *gpu, const Launch *launch) {
    const LineArgs *args = launch->args;
    if (args->kind == LINE_ARGSORT || args->kind == LINE_ARGSORT_DESCENDING)
        return gpu_sort(gpu, launch);
    if (args->kind == LINE_SEARCH)
        return gpu_search(gpu, launch);
    if (args->kind == LINE_OTHERS_PRODUCT)
        return others_product(gpu, launch);
    const Tensor *tensors[PLAN_OPERANDS] = {launch->out, launch->in[0]};
    for (int i = 1; i < launch->count; i++)
        tensors[1 + i] = launch->in[i];
    return run_lines(gpu, args, tensors, 1 + launch->count, false);
}
