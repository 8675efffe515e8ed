#include "cuda/grid.h"

enum { LEAST_ROWS_PER_SPLIT = 8, MOST_ROWS_PER_SPLIT = 128, SUMMING_THREADS = 1 << 17 };

static bool sum_columns(Gpu *gpu, const Variant *variant, NormParameters *p, Tensor *out) {
    const int64_t runs = p->length / variant->width;
    p->rows_per_split =
        min64(MOST_ROWS_PER_SPLIT, max64(LEAST_ROWS_PER_SPLIT, p->rows * runs / SUMMING_THREADS));
    const int64_t splits = ceil_div(p->rows, p->rows_per_split);
    Tensor *partials = gpu_temporary(gpu, out->dtype, row_major(CT_DIMS(splits, 2, p->length)));
    p->out.data = partials ? data_of(partials) : NULL;
    bool ok = partials && launch_threads(gpu, variant, splits * runs, p) &&
              gpu_reduce(gpu, &(Launch){gpu->op, out, &partials, 1, &(ReduceArgs){FOLD_SUM, 1}});
    tensor_release(partials);
    return ok;
}

bool gpu_norm(Gpu *gpu, const Launch *launch) {
    const NormArgs *args = launch->args;
    Tensor *const *in = launch->in;
    Variant variant = {"norm.cu", .kind = (uint8_t)args->kind, .option = args->centres,
                       .compute = (uint8_t)compute_dtype(in[0]->dtype)};
    NormParameters p = {
        {data_of(launch->out)},           {data_of(in[0])},    {data_of(in[1])},    {data_of(in[2])},
        {data_of(in[launch->count - 1])}, in[0]->axes[0].size, in[0]->axes[1].size, .epsilon = args->epsilon};
    bind_dtype(&variant, 0, in[0]->dtype), bind_dtype(&variant, 1, compute_dtype(in[0]->dtype));
    variant.width = p.length % vector_width(&variant) == 0 ? vector_width(&variant) : 1;
    if (makes_sums(args->kind))
        return sum_columns(gpu, &variant, &p, launch->out);
    Staffing staffing = staff(p.rows, p.length / variant.width, 1, 1);
    p.team = staffing.team;
    return launch_teams(gpu, &variant, &staffing, p.rows, &p);
}
