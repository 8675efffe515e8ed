/* A stage runs several instructions on one band of their data after another, so that what passes between them
 * stays in one core's cache, and the threads meet only at its end. The bands follow from the shapes alone. */
#pragma once

#include "autograd/compile/passes.h"

typedef struct {
    Instruction *instruction;
    Index cut;
    /* A bit for each result that is a sum over the bands. It has a copy for each task, partial_bytes apart.
     */
    uint64_t summed;
    int64_t *partial_bytes;
} StageMember;

typedef struct {
    int64_t units; /* each cut's size is a multiple of this, and a band is whole units */
    int64_t bands, tasks;
    Buffer *scratch;     /* the home of the local buffers */
    int64_t spare;       /* where in it a band's share of a sum is made, before it is added */
    bool may_take_turns; /* its kernels can keep the threads busy, where its tasks cannot */
    int count;
    StageMember members[];
} Stage;

static inline int64_t distinct_count(const Tensor *t) {
    const Layout distinct = distinct_layout(t);
    return count_terms(layout_shape(&distinct), ~0U);
}

ct_status run_stage(const Instruction *instruction);

/* Estimates, in cycles of one core. */
typedef struct {
    double work;        /* of all the bands */
    double overhead;    /* of each */
    double bytes;       /* that are cut into bands */
    double summed;      /* elements of the results that are sums */
    bool is_serial;     /* only a stage can share it out */
    double whole_bytes; /* of one instruction, that are not cut */
} Cost;

Cost cost_of(const Instruction *instruction, const Index *cut);
/* Whether the instruction loses little by being cut in two. */
bool is_worth_cutting(Cost cost);
Cost joint_cost(Cost a, Cost b);
/* Sets the bands and the tasks. False if the work is best left whole. */
bool choose_bands(Stage *stage, Cost cost);
