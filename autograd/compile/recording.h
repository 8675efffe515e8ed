/* A program, with all that ties it to the world around a call. */
#pragma once

#include "autograd/compile/pace.h"
#include "autograd/compile/program.h"

/* A tensor that the function did not make. Each call finds it again, and checks that it is alike. */
typedef struct {
    enum { AN_INPUT, BY_HANDLE, A_GRADIENT } kind;
    int index; /* of the input, or of the port whose gradient it is */
    ct_tensor handle;
    Tensor *view; /* NULL for CT_NONE, or for no gradient */
    int leaf;     /* the first port that is the same variable, or NOT_A_LEAF */
    int hooks;
    bool is_first; /* in its buffer */
    bool is_fixed; /* the recording holds only for this value of it */
    uint64_t value;
    Tensor *found;    /* during a call, which holds a reference */
    const char *data; /* in the latest call that fitted */
} Port;
enum { NOT_A_LEAF = -1 };

/* An output, or the gradient that a call leaves on a variable. */
typedef struct {
    Tensor *view; /* NULL for CT_NONE, or for no gradient */
    int leaf;     /* the variable's port, or NOT_A_LEAF for an output */
    bool is_tracked;
    Tensor *made; /* during a call */
} Result;

typedef struct {
    bool no_grad;
    ct_dtype autocast;
    const Backend *backend;
} Modes;

typedef struct {
    int first, count; /* in the code */
    const Backend *backend;
    void *graph;
} Graph;

typedef struct Recording {
    Program program;
    jmp_buf on_failure;
    Modes modes;
    LIST(Port) ports;
    LIST(Result) results; /* the outputs come first */
    int outputs;
    ct_random_state random; /* what the draws' counters count from */
    uint64_t drawn;
    int recorded_ops, replays;
    bool is_built;
    Pace pace;
    const char *why_unfused; /* NULL if code was generated wherever it could be */
    Graph *graphs;
    int graph_count;
    bool has_graphs;
    struct Recording *next; /* used less recently */
} Recording;

void recording_free(Recording *recording);

Modes current_modes(void);
int count_hooks(const Node *node);
/* The bits of a tensor of one element in host memory, or 0. */
uint64_t value_bits(const Tensor *t);

/* Whether the recording fits this call. If so, its outside buffers have their data until unbind_ports. */
bool bind_ports(Recording *recording, const ct_tensor *inputs);
void unbind_ports(Recording *recording);

/* Gives the result buffers their data. False with the error set. */
bool make_results(Recording *recording);
/* A handle that takes over t, which is tracked if that output was when it was recorded. */
ct_tensor output_handle(const Recording *recording, int output, Tensor *t);
bool deliver_outputs(Recording *recording, ct_tensor *outputs);
void deliver_gradients(Recording *recording);
void drop_results(Recording *recording);

/* Turns the launches into the code to replay. False if there is no memory. */
bool build(Recording *recording);
/* arenas has a storage or NULL for each back end, and grows as need be. */
ct_status replay(Recording *recording, Storage **arenas, ct_tensor *outputs);

/* Puts the runs of instructions that a device can take at once into graphs. A failure leaves fewer graphs. */
void make_graphs(Recording *recording);
void drop_graphs(Recording *recording);
