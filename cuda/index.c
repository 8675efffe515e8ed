/* Gather, scatter and search. */
#include "cuda/grid.h"

/* A longer list is sorted first, so that its writes to different places need not take turns. */
enum { LONGEST_UNSORTED = 32 };

/* tensors has the operands up to ORDER, which is NULL unless a scatter is sorted. */
static bool pair_up(Gpu *gpu, IndexKind kind, int dim, const Tensor *const *tensors) {
    const Tensor *listed = tensors[LISTED];
    const int count = tensors[ORDER] ? RANK : ORDER;
    const bool scatters = kind == INDEX_ASSIGN || kind == INDEX_ADD;
    Variant variant = {"index.cu", .kind = (uint8_t)kind, .option = tensors[ORDER] != NULL,
                       .compute = (uint8_t)compute_dtype(tensors[INDEXED]->dtype)};
    IndexParameters p = {.map.alarm = alarm_of(gpu),
                         .size = axis_of(tensors[INDEXED], dim).size,
                         .length = axis_of(listed, dim).size};
    for (int i = 0; i < count; i++) {
        p.map.operands[i] = bind_operand(&variant, i, tensors[i]);
        p.strides[i] = axis_of(tensors[i], dim).stride;
    }

    Plan *plan = &p.map.sweep.plan;
    plan_start(plan, INDEX_OPERANDS);
    for (int d = 0; d < listed->rank; d++) {
        Level level = {.size = d == dim && scatters && !tensors[ORDER] ? 1 : listed->axes[d].size};
        for (int i = 0; i < count; i++)
            level.strides[i] =
                d == dim && (scatters || i == INDEXED) ? 0 : broadcast_stride(tensors[i], d, listed->rank);
        level.strides[RANK] = d == dim && scatters;
        plan_add(plan, &level);
    }
    plan_finish(plan);
    const Level *inner = plan->levels;
    bool moves_rows =
        kind != INDEX_SEARCH && inner->size > 1 && !inner->strides[INDEX] && !inner->strides[RANK];
    variant.width = moves_rows ? (uint16_t)(VECTOR_BYTES / dtype_size(listed->dtype)) : 1;
    sweep_cut(&p.map.sweep, variant.width);
    return launch_threads(gpu, &variant, p.map.sweep.runs, &p);
}

bool gpu_gather(Gpu *gpu, const Launch *launch) {
    return pair_up(gpu, INDEX_GATHER, ((const IndexArgs *)launch->args)->dim,
                   (const Tensor *[]){launch->in[0], launch->in[1], launch->out, NULL});
}

bool gpu_search(Gpu *gpu, const Launch *launch) {
    return pair_up(gpu, INDEX_SEARCH, ((const LineArgs *)launch->args)->dim,
                   (const Tensor *[]){launch->in[0], launch->in[1], launch->out, NULL});
}

/* Lines that only repeat one another are sorted once. NULL with the error set. */
static Tensor *order_of(Gpu *gpu, const Tensor *index, int dim) {
    Layout layout = distinct_layout(index);
    layout.axes[dim] = index->axes[dim];
    Tensor *distinct = tensor_view(gpu->op, index, &layout, 0);
    Tensor *order = distinct ? gpu_temporary(gpu, CT_I64, dense_like(distinct)) : NULL;
    if (order && !gpu_sort(gpu, &(Launch){gpu->op, order, &distinct, 1, &(LineArgs){LINE_ARGSORT, dim}})) {
        tensor_release(order);
        order = NULL;
    }
    tensor_release(distinct);
    return order;
}

bool gpu_scatter(Gpu *gpu, const Launch *launch) {
    const IndexArgs *args = launch->args;
    const Tensor *index = launch->in[1];
    Tensor *order = NULL;
    if (index->numel == 0)
        return true;
    if (axis_of(index, args->dim).size > LONGEST_UNSORTED && !(order = order_of(gpu, index, args->dim)))
        return false;
    bool ok = pair_up(gpu, args->overwrites ? INDEX_ASSIGN : INDEX_ADD, args->dim,
                      (const Tensor *[]){launch->out, index, launch->in[0], order});
    tensor_release(order);
    return ok;
}
