/* The steps from a recording to what is replayed, in order. Each rewrites the program's code. */
#pragma once

#include "autograd/compile/program.h"
#include "kernels/emit/routine.h"

/* Drops dead and repeated work, and does at once what depends on constants alone. */
void simplify(Program *program);
/* Moves a ReLU behind the max pooling that follows it. */
void pool_before_relus(Program *program);
/* Turns stretches of small ops that repeat into loops. */
void roll_loops(Program *program);
/* Joins pointwise ops, and the sums that end them, into routines. */
void fuse(Program *program);
/* Compiles the routines. Returns NULL, or why it could not. */
const char *generate(Program *program);
/* Moves a large gradient's product next to the update that uses it. */
void pair_updates(Program *program);
/* Joins instructions that can work through their data band by band. */
void form_stages(Program *program);
/* Gives the temporaries their places, and leaves the code in the lasting arena. */
void lay_out(Program *program);

/* Gives the code's buffers of one kind and device places in `home`, whose bytes grow to hold them. Those that
 * are not needed at one time may share a place. */
void place_buffers(Program *program, const Code *code, BufferKind kind, Buffer *home);

/* Gathers instructions into groups. One may pass those before it that it has no order with. */
typedef struct Grouper {
    /* Whether it took the instruction. is_next says that none has been passed since it took the last. */
    bool (*take)(struct Grouper *grouper, Instruction *instruction, bool is_next);
    /* Appends what the group becomes, and empties it. */
    void (*finish)(struct Grouper *grouper, Code *code);
    Program *program;
} Grouper;
void regroup(Grouper *grouper);

/* A dim of an instruction's work, whose parts are independent or are added up. */
enum { MOST_INDICES = CT_MAX_RANK + 1, NO_DIM = -1 };
typedef struct {
    int64_t size;
    int8_t dims[MOST_ADDRESSES]; /* each operand's, or NO_DIM if it is the same all along */
} Index;
/* Returns how many there are, leaving out those of size 1. */
int indices_of(const Instruction *instruction, Index *indices);

static inline int64_t stride_along(const Instruction *instruction, const Index *index, int operand) {
    return index->dims[operand] == NO_DIM ? 0
                                          : instruction->operands[operand]->axes[index->dims[operand]].stride;
}
