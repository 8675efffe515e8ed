/* ReLU and max pooling commute, and so do their gradients. With the pooling first, ReLU has far less to do,
 * and the backward pass does not need the image. */
#include "autograd/compile/passes.h"
#include "kernels/layers.h"

enum { POOLED_IN, CHOICES, POOLED_OUT };

/* Places in the code. The last two are NOWHERE if there is no backward pass. */
typedef struct {
    int relu, pool, spread, gate;
} Found;
enum { NOWHERE = -1 };

static bool is_whole_value(const Tensor *t) {
    return is_value(buffer_of(t)) && fills_buffer(t);
}

/* Whether it is ReLU, or its gradient, on whole values that lie alike. */
static bool is_relu(const Instruction *instruction, int gradient_by) {
    const PointwiseArgs *args = instruction->launch.args;
    if (!runs(instruction, KERNEL_POINTWISE) || args->row != ROW_relu || args->gradient_by != gradient_by)
        return false;
    const Layout layout = layout_of(instruction->launch.out);
    for (int i = 0; i < instruction->count; i++) {
        const Tensor *t = instruction->operands[i];
        if (!is_whole_value(t) || t->dtype != instruction->launch.out->dtype || !has_layout(t, &layout))
            return false;
    }
    return true;
}

/* A dilated window may be empty, and then its maximum is not ReLU's to change. */
static bool is_pool(const Instruction *instruction, PoolKind kind) {
    const PoolArgs *args = instruction->launch.args;
    return runs(instruction, KERNEL_POOL) && args->kind == kind && instruction->count > POOLED_OUT &&
           args->axes[0].dilation == 1 && args->axes[1].dilation == 1 &&
           is_whole_value(instruction->launch.out);
}

static bool find(const Code *code, int at, Found *found) {
    const Instruction *pool = code->at[at];
    if (!is_pool(pool, POOL_MAX) || !is_whole_value(pool->operands[POOLED_IN]))
        return false;
    const Buffer *image = buffer_of(pool->operands[POOLED_IN]);
    *found = (Found){image->last_write, at, NOWHERE, NOWHERE};
    if (image->readers > 2 || !is_relu(code->at[found->relu], THE_VALUE))
        return false;
    if (image->readers == 1)
        return true;
    const Instruction *gate = code->at[found->gate = image->last_use];
    if (!is_relu(gate, 0) || buffer_of(gate->operands[0]) != image ||
        buffer_of(gate->operands[1])->readers != 1)
        return false;
    const Instruction *spread = code->at[found->spread = buffer_of(gate->operands[1])->last_write];
    return is_pool(spread, POOL_SPREAD) &&
           spread->operands[CHOICES]->storage == pool->operands[CHOICES]->storage;
}

static Tensor *another(Arena *arena, const Tensor *t) {
    const Layout layout = layout_of(t);
    return view_new(arena, buffer_new(arena, TEMPORARY, backend_of(t), t->numel * dtype_size(t->dtype)),
                    t->dtype, &layout, 0);
}

/* Each place in `order` has room for two instructions. */
static void swap(Arena *arena, const Code *code, Found found, Instruction *(*order)[2]) {
    Instruction *relu = code->at[found.relu], *pool = code->at[found.pool];
    Tensor *result = pool->operands[POOLED_OUT];
    pool->operands[POOLED_IN]->storage = relu->operands[0]->storage;
    pool->operands[POOLED_OUT] = another(arena, result);
    relu->operands[0] = view_copy(arena, pool->operands[POOLED_OUT]), relu->operands[1] = result;
    set_launch(pool, true), set_launch(relu, true);
    order[found.relu][0] = NULL, order[found.pool][1] = relu;
    if (found.gate == NOWHERE)
        return;
    Instruction *spread = code->at[found.spread], *gate = code->at[found.gate];
    spread->launch.out->storage = gate->launch.out->storage;
    gate->operands[0] = view_copy(arena, result), gate->operands[1] = spread->operands[POOLED_IN];
    gate->operands[2] = another(arena, result);
    spread->operands[POOLED_IN] = view_copy(arena, gate->operands[2]);
    set_launch(gate, true);
    order[found.gate][0] = NULL, order[found.spread][0] = gate, order[found.spread][1] = spread;
}

void pool_before_relus(Program *program) {
    Arena *arena = &program->scrap;
    Code *old = &program->code, code = {0};
    count_uses(old);
    LIST(Found) all = {0};
    for (int at = 0; at < old->count; at++) {
        Found found;
        if (find(old, at, &found))
            APPEND(arena, &all, found);
    }
    if (all.count == 0)
        return;
    Instruction *(*order)[2] = arena_take(arena, (size_t)old->count * sizeof *order);
    for (int at = 0; at < old->count; at++)
        order[at][0] = old->at[at], order[at][1] = NULL;
    for (int i = 0; i < all.count; i++)
        swap(arena, old, all.at[i], order);
    for (int at = 0; at < 2 * old->count; at++)
        if (order[at / 2][at % 2])
            APPEND(arena, &code, order[at / 2][at % 2]);
    program->code = code;
}
