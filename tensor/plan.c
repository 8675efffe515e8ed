#include "tensor/plan.h"

void plan_start(Plan *plan, int operands) {
    plan->operands = operands;
    plan->depth = 0;
}

/* A level that only repeats operand 0 goes outermost, so that the inner ones read real runs of it. */
static uint64_t distance(const Level *level) {
    return (uint64_t)abs64(level->strides[0]) - 1;
}

void plan_add(Plan *plan, const Level *level) {
    if (level->size == 1)
        return;
    int place = plan->depth++;
    for (; place > 0 && distance(&plan->levels[place - 1]) >= distance(level); place--)
        plan->levels[place] = plan->levels[place - 1];
    plan->levels[place] = *level;
}

static bool continues(const Level *inner, const Level *outer, int operands) {
    for (int i = 0; i < operands; i++)
        if (outer->strides[i] != inner->strides[i] * inner->size)
            return false;
    return true;
}

static void pad(Plan *plan) {
    for (int level = plan->depth; level < 2; level++)
        plan->levels[level] = (Level){.size = 1};
}

void plan_finish(Plan *plan) {
    int merged = plan->depth > 0;
    for (int level = 1; level < plan->depth; level++) {
        if (continues(&plan->levels[merged - 1], &plan->levels[level], plan->operands))
            plan->levels[merged - 1].size *= plan->levels[level].size;
        else
            plan->levels[merged++] = plan->levels[level];
    }
    plan->depth = merged;
    pad(plan);
}

void plan_over(Plan *plan, const Tensor *shape, unsigned dims, const Tensor *const *tensors, int count) {
    plan_start(plan, count);
    for (int d = 0; d < shape->rank; d++) {
        if (!(dims >> d & 1))
            continue;
        Level level = {.size = shape->axes[d].size};
        for (int i = 0; i < count; i++)
            level.strides[i] = broadcast_stride(tensors[i], d, shape->rank);
        plan_add(plan, &level);
    }
    plan_finish(plan);
}

int64_t plan_count(const Plan *plan, int first) {
    int64_t count = 1;
    for (int level = first; level < plan->depth; level++)
        count *= plan->levels[level].size;
    return count;
}

void plan_offsets(const Plan *plan, int first, int64_t position, int64_t *offsets) {
    for (int i = 0; i < plan->operands; i++)
        offsets[i] = 0;
    for (const Level *level = plan->levels + first; position; level++) {
        int64_t index = position % level->size;
        position /= level->size;
        for (int i = 0; i < plan->operands; i++)
            offsets[i] += index * level->strides[i];
    }
}

void plan_remove(Plan *plan, int level) {
    for (plan->depth--; level < plan->depth; level++)
        plan->levels[level] = plan->levels[level + 1];
    pad(plan);
}

bool plan_face_transposed(Plan *plan) {
    for (int i = 1; i < plan->operands; i++) {
        if (abs64(plan->levels[0].strides[i]) <= 1)
            continue;
        for (int level = 1; level < plan->depth; level++) {
            if (abs64(plan->levels[level].strides[i]) != 1)
                continue;
            Level contiguous = plan->levels[level];
            plan->levels[level] = plan->levels[1];
            plan->levels[1] = contiguous;
            return true;
        }
    }
    return false;
}

void plan_reduction(Plan *results, Plan *terms, const Tensor *in, const Tensor *out, unsigned dims) {
    plan_start(results, 2);
    plan_start(terms, 1);
    for (int d = 0, next = 0; d < in->rank; d++) {
        bool folds = dims >> d & 1;
        plan_add(
            folds ? terms : results,
            &(Level){in->axes[d].size, {in->axes[d].stride, folds || !out ? 0 : out->axes[next].stride}});
        next += !folds || (out && out->rank == in->rank);
    }
    plan_finish(results);
    plan_finish(terms);
}
