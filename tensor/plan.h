/* Index planning: a loop nest over several strided operands, with as few levels as their strides allow. */
#pragma once

#include "tensor/nest.h"
#include "tensor/tensor.h"

void plan_start(Plan *plan, int operands);
/* Levels are kept in the order of operand 0's strides, and merged wherever all operands allow it. */
void plan_add(Plan *plan, const Level *level);
void plan_finish(Plan *plan);

/* A finished plan over the dims of shape that `dims` has a bit for. The tensors broadcast to shape. */
void plan_over(Plan *plan, const Tensor *shape, unsigned dims, const Tensor *const *tensors, int count);
#define ALL_DIMS (~0U)

/* The stride of t along a dim of a result of the given rank; 0 where t is broadcast. */
static inline int64_t broadcast_stride(const Tensor *t, int dim, int rank) {
    dim -= rank - t->rank;
    return dim < 0 || t->axes[dim].size == 1 ? 0 : t->axes[dim].stride;
}

/* The number of positions in the levels from `first` outwards, and each operand's offset at one of them. */
int64_t plan_count(const Plan *plan, int first);
void plan_offsets(const Plan *plan, int first, int64_t position, int64_t *offsets);
void plan_remove(Plan *plan, int level);
/* If an operand is stored across the innermost level, makes its contiguous level the second one, so that a
 * 2-D tile reads whole cache lines of it. Returns whether it did. */
bool plan_face_transposed(Plan *plan);

/* The plans of a reduction of `in` over the dims that `dims` has a bit for: over the results, with the
 * operands in and out, and over one result's terms. out keeps those dims with size 1 or drops them, or is
 * NULL for one result. */
void plan_reduction(Plan *results, Plan *terms, const Tensor *in, const Tensor *out, unsigned dims);
