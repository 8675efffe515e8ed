#include "cuda/grid.h"

enum { IN, OUT };

/* p has its plans, its operands and its divisor. Splits leave partial results, which are folded in turn. */
static bool fold(Gpu *gpu, Variant variant, ReduceParameters *p, ct_dtype from, ct_dtype to) {
    Level *results = p->results.plan.levels;
    const Level *terms = p->terms.plan.levels;
    bool across = results->size > 1 &&
                  (terms->size == 1 ||
                   (results->strides[IN] && abs64(results->strides[IN]) < abs64(terms->strides[IN])));
    variant.option = (uint16_t)((variant.option & REDUCE_SQUARES) | (across ? REDUCE_ACROSS : 0));
    variant.width = (uint16_t)(VECTOR_BYTES / dtype_size(from));
    sweep_cut(&p->results, across ? variant.width : 1);
    sweep_cut(&p->terms, across ? 1 : variant.width);
    Staffing staffing =
        staff(p->results.runs, p->terms.runs, across ? p->results.runs_per_row : 1, INT64_MAX);
    p->team = staffing.team, p->splits = staffing.splits, p->steps_per_split = staffing.steps_per_split;
    p->split_stride = plan_count(&p->results.plan, 0);
    bind_dtype(&variant, IN, from);
    bind_dtype(&variant, OUT, p->splits == 1 ? to : variant.compute);
    if (p->splits == 1)
        return launch_teams(gpu, &variant, &staffing, p->results.runs, p);

    Tensor *partials = gpu_temporary(gpu, variant.compute, row_major(CT_DIMS(p->splits, p->split_stride)));
    if (!partials)
        return false;
    ReduceParameters rest = *p;
    for (int64_t level = 0, stride = 1; level < p->results.plan.depth; stride *= results[level++].size)
        results[level].strides[OUT] = rest.results.plan.levels[level].strides[IN] = stride;
    p->out.data = rest.in.data = data_of(partials);
    p->divisor = 0;
    plan_start(&rest.terms.plan, 1);
    plan_add(&rest.terms.plan, &(Level){p->splits, {p->split_stride}});
    plan_finish(&rest.terms.plan);
    bool ok = launch_teams(gpu, &variant, &staffing, p->results.runs * p->splits, p);
    variant.option = 0;
    ok = ok && fold(gpu, variant, &rest, variant.compute, to);
    tensor_release(partials);
    return ok;
}

bool gpu_reduce(Gpu *gpu, const Launch *launch) {
    const ReduceArgs *args = launch->args;
    const Tensor *in = launch->in[0], *out = launch->out;
    ReduceParameters p = {.in = {data_of(in)}, .out = {data_of(out)}};
    plan_reduction(&p.results.plan, &p.terms.plan, in, out, args->dims);
    p.divisor = args->mean ? plan_count(&p.terms.plan, 0) : 0;
    Variant variant = {"reduce.cu", .kind = (uint8_t)args->fold, .option = args->squares ? REDUCE_SQUARES : 0,
                       .compute = (uint8_t)compute_dtype(out->dtype)};
    return fold(gpu, variant, &p, in->dtype, out->dtype);
}
