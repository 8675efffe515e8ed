/* A recorded call: the kernels that it launched, in order, on buffers in place of storages. */
#pragma once

#include "autograd/apply.h"
#include "autograd/compile/arena.h"

typedef enum {
    TEMPORARY,
    CONSTANT,
    OUTSIDE, /* there before the call; offsets count from the first tensor that was met in it */
    RESULT,  /* made anew for each call, which it outlives */
    LOCAL,   /* a band of a temporary, in a thread's scratch */
} BufferKind;

/* The storage comes first, so that operands are ordinary tensors, which kernels take as they are. */
typedef struct Buffer {
    Storage storage;
    BufferKind kind;
    int64_t bytes;
    struct Buffer *home; /* the buffer that it has become a part of, at `place` bytes */
    int64_t place;
    bool varies;      /* from call to call */
    bool is_computed; /* something that varies has been written to it */
    bool is_assigned; /* something has been written to it */
    Storage *made;    /* a result's storage, during a call */
    bool moves;       /* its address differs from call to call */
    /* From count_uses. The last two are places in the code. */
    int readers, writers, last_write, last_use;
    /* For whichever pass is running. A field holds a mark from new_mark, or counts only beside one. */
    int mark, skipped_read, skipped_write, own_uses;
    int64_t span;
    bool is_written;
} Buffer;

enum { READS = 1, WRITES = 2 };

typedef struct {
    enum {
        RUNS_KERNEL,
        CROSSES_DEVICES, /* a copy */
        CALLS_BACK,      /* its arguments are a Callback */
        RUNS_STAGE,      /* its arguments are a Stage */
    } kind;
    Kernel kernel;
    const Backend *backend;
    Launch launch; /* whose inputs are followed by its result, if it has one */
    size_t args_bytes;
    int count;
    Tensor **operands;
    uint8_t *access;
    int round;         /* how often ct_recompute had begun to repeat work on purpose */
    bool starts_stage; /* it joins no earlier one */
} Instruction;

typedef LIST(Instruction *) Code;

typedef struct {
    const Backend *backend;
    void *code;
} LoadedCode;

typedef struct {
    Arena lasting, scrap; /* the second is freed once the program is built */
    Code code;
    LIST(Storage *) held; /* the constants' */
    LIST(LoadedCode) loaded;
    Buffer *arenas[BACKEND_SLOTS]; /* the homes of the temporaries */
    int marks, statements;         /* so far */
} Program;

static inline Buffer *buffer_of(const Tensor *t) {
    return (Buffer *)t->storage;
}

static inline int new_mark(Program *program) {
    return ++program->marks;
}

Buffer *buffer_new(Arena *arena, BufferKind kind, const Backend *backend, int64_t bytes);
/* A constant with the data of storage, which the program keeps alive. */
Buffer *constant_new(Program *program, Storage *storage);
/* A header in the arena for a view of the buffer. */
Tensor *view_new(Arena *arena, Buffer *buffer, ct_dtype dtype, const Layout *layout, int64_t offset);
Tensor *view_copy(Arena *arena, const Tensor *t);
/* Points t at its buffer's home. */
void settle(Tensor *t);
/* Whether t is all of its buffer. */
bool fills_buffer(const Tensor *t);

/* The caller fills in the operands and their access, and then calls set_launch. */
Instruction *instruction_new(Arena *arena, const Backend *backend, Kernel kernel, const char *name, int count,
                             const void *args, size_t args_bytes);
void set_launch(Instruction *instruction, bool has_out);
/* With operands of its own. */
Instruction *instruction_copy(Arena *arena, const Instruction *instruction);

static inline bool runs(const Instruction *instruction, Kernel kernel) {
    return instruction->kind == RUNS_KERNEL && instruction->kernel == kernel;
}

/* Whether the two differ only in where their operands lie. The hash leaves that out too. */
bool same_work(const Instruction *a, const Instruction *b);
uint64_t hash_work(const Instruction *instruction);
/* Whether it can fail on the values that it is given, and whether the caller could see what it did. */
bool may_fail(const Instruction *instruction);
bool has_effect(const Instruction *instruction);

ct_status run_instruction(const Instruction *instruction);

/* Settles the operands, and counts each buffer's uses. */
void count_uses(const Code *code);
/* Whether one instruction gives the buffer its values, and only the program sees them. */
static inline bool is_value(const Buffer *buffer) {
    return buffer->kind == TEMPORARY && buffer->writers == 1;
}

void program_free(Program *program);
