/* What the recorder notes during a call. */
#include "autograd/compile/recorder.h"
#include "autograd/tape.h"
#include "kernels/factors.h"
#include "kernels/layers.h"
#include "tensor/lock.h"

#include <math.h>
#include <stdio.h>

enum { MOST_OPS = 1 << 21 };

void give_up_recording(const char *reason) {
    if (is_recording())
        this_thread.recorder->why_not = reason;
    this_thread.recording = 0;
}

ct_status ct_refuse_recording(const char *function) {
    if (!is_recording())
        return CT_OK;
    Recorder *recorder = this_thread.recorder;
    ct_set_error(
        CT_ERR_ARGUMENT,
        "%.60s: a compiled function cannot call this, since its C code does not run when it is replayed. "
        "Return the tensor and read it after the call, choose with ct_where, or call this through "
        "ct_run_eagerly",
        function ? function : "refuse_recording");
    if (!recorder->refusal)
        snprintf(recorder->refusal_text, sizeof recorder->refusal_text, "%s", ct_error());
    return recorder->refusal = CT_ERR_ARGUMENT;
}

typedef struct {
    Buffer *buffer;
    int64_t offset; /* of the first tensor that was met in it */
} Outside;

static Outside *outside(const Recorder *recorder, const Tensor *t) {
    return map_get(&recorder->storages, (uintptr_t)t->storage);
}

/* NULL if the recorder has not met it yet. */
static Buffer *known_buffer(const Recorder *recorder, const Tensor *t) {
    const Outside *known = outside(recorder, t);
    return known ? known->buffer : t->storage->borrowed ? NULL : t->storage->buffer;
}

static Buffer *number_buffer(Recorder *recorder, const Tensor *t) {
    Arena *scrap = &recorder->recording->program.scrap;
    Buffer *buffer = map_get(&recorder->numbers, value_bits(t));
    if (!buffer) {
        buffer = buffer_new(scrap, CONSTANT, backend_of(t), sizeof t->storage->scalar);
        buffer->storage.scalar = t->storage->scalar;
        buffer->storage.data = (char *)&buffer->storage.scalar;
        map_set(scrap, &recorder->numbers, value_bits(t), buffer);
    }
    return buffer;
}

static Buffer *fresh_buffer(Recorder *recorder, const Tensor *t) {
    return buffer_new(&recorder->recording->program.scrap, TEMPORARY, backend_of(t),
                      max64((int64_t)t->storage->pooled_bytes, dtype_size(t->dtype)));
}

Tensor *view_of(Recorder *recorder, Arena *arena, const Tensor *t) {
    const Outside *known = outside(recorder, t);
    Buffer *buffer = known_buffer(recorder, t);
    if (!buffer && t->storage->borrowed) {
        give_up_recording("it wraps C memory; call ct_wrap outside it");
        buffer = fresh_buffer(recorder, t);
    } else if (!buffer) {
        buffer = t->storage->buffer = t->weak ? number_buffer(recorder, t) : fresh_buffer(recorder, t);
    }
    const Layout layout = layout_of(t);
    Tensor *view = view_new(arena, buffer, t->dtype, &layout, t->offset - (known ? known->offset : 0));
    view->weak = t->weak;
    return view;
}

void add_port(Recorder *recorder, Port port, Tensor *t) {
    Recording *recording = recorder->recording;
    Arena *lasting = &recording->program.lasting, *scrap = &recording->program.scrap;
    const int number = recording->ports.count;
    port.leaf = NOT_A_LEAF;
    if (t && (port.is_first = !outside(recorder, t))) {
        const Outside first = {buffer_new(lasting, OUTSIDE, backend_of(t), 0), t->offset};
        first.buffer->moves = port.kind != BY_HANDLE;
        map_set(scrap, &recorder->storages, (uintptr_t)t->storage, arena_copy(scrap, &first, sizeof first));
    }
    if (t)
        port.view = view_of(recorder, lasting, t), port.value = value_bits(t);
    if (t && t->node && !is_variable(t))
        give_up_recording("it uses a tracked result that was computed outside it");
    if (t && is_variable(t)) {
        if (!map_get(&recorder->leaves, (uintptr_t)t->node))
            map_set(scrap, &recorder->leaves, (uintptr_t)t->node, arena_copy(scrap, &number, sizeof number));
        port.leaf = *(const int *)map_get(&recorder->leaves, (uintptr_t)t->node);
        port.hooks = count_hooks(t->node);
    }
    APPEND(lasting, &recording->ports, port)->found = t ? tensor_retain(t) : NULL;
    if (!t || port.leaf != number)
        return;
    lock(LOCK_TAPE);
    Tensor *gradient = *gradient_slot(t->node);
    unlock(LOCK_TAPE);
    add_port(recorder, (Port){A_GRADIENT, number}, gradient);
}

void record_outer_handle(ct_tensor handle, Tensor *t) {
    if (map_get(&this_thread.recorder->handles, (uintptr_t)handle))
        return;
    RECORD_OR_RETURN();
    Recorder *recorder = this_thread.recorder;
    map_set(&recorder->recording->program.scrap, &recorder->handles, (uintptr_t)handle, t);
    add_port(recorder, (Port){BY_HANDLE, .handle = handle}, t);
}

void record_kept_handle(ct_tensor handle) {
    RECORD_OR_RETURN();
    Recorder *recorder = this_thread.recorder;
    APPEND(&recorder->recording->program.scrap, &recorder->kept, handle);
}

void record_constant(Tensor *t) {
    RECORD_OR_RETURN();
    t->storage->buffer = constant_new(&this_thread.recorder->recording->program, t->storage);
}

void record_new_round(void) {
    if (is_recording())
        this_thread.recorder->round++;
}

bool varies(const Tensor *t) {
    const Buffer *buffer = is_recording() ? known_buffer(this_thread.recorder, t) : NULL;
    return buffer ? buffer->varies : is_recording() && t->storage->borrowed;
}

double ct_fixed_item(ct_tensor t) {
    const Tensor *x = resolve("fixed_item", t);
    if (x && x->numel == 1 && is_recording()) {
        Recording *recording = this_thread.recorder->recording;
        const Buffer *buffer = known_buffer(this_thread.recorder, x);
        bool is_guarded = false;
        for (Port *port = recording->ports.at; port < recording->ports.at + recording->ports.count; port++)
            if (port->found == x && !backend_of(x)->remote && !buffer->is_computed)
                is_guarded = port->is_fixed = true;
        if (!is_guarded)
            give_up_recording("it is steered by a value that it makes itself, or that is on a GPU");
    }
    UNRECORDED;
    return x ? ct_item(t) : (double)NAN;
}

/* A temporary that is overwritten whole becomes a new one, so that most buffers are written just once. */
static Tensor *written_view(Recorder *recorder, const Tensor *t) {
    Storage *storage = t->storage;
    if (!outside(recorder, t) && !storage->borrowed &&
        t->numel * dtype_size(t->dtype) >= (int64_t)storage->pooled_bytes && is_packed(t))
        storage->buffer = fresh_buffer(recorder, t);
    return view_of(recorder, &recorder->recording->program.scrap, t);
}

void add_instruction(Recorder *recorder, Instruction *instruction, bool has_out) {
    Program *program = &recorder->recording->program;
    Tensor **operands = instruction->operands;
    bool any_varies = instruction->kind == CALLS_BACK || runs(instruction, KERNEL_RANDOM);
    for (int i = 0; i < instruction->count; i++) {
        if (instruction->access[i] & READS) {
            operands[i] = view_of(recorder, &program->scrap, operands[i]);
            any_varies |= buffer_of(operands[i])->varies;
        }
    }
    for (int i = 0; i < instruction->count; i++) {
        if (instruction->access[i] == WRITES)
            operands[i] = written_view(recorder, operands[i]);
        Buffer *buffer = buffer_of(operands[i]);
        if (instruction->access[i] & WRITES)
            buffer->is_assigned = true, buffer->varies |= any_varies, buffer->is_computed |= any_varies;
    }
    set_launch(instruction, has_out);
    instruction->round = recorder->round;
    APPEND(&program->scrap, &program->code, instruction);
    if (program->code.count > MOST_OPS)
        give_up_recording("it has more than 2,097,152 ops");
}

static unsigned access_to(Kernel kernel, const Launch *launch, int operand) {
    if (kernel == KERNEL_UPDATE) {
        const int role = operand % UPDATE_OPERANDS,
                  states = states_of(((const UpdateArgs *)launch->args)->rule);
        return operand < update_slots(launch->count) * UPDATE_OPERANDS && role != UPDATE_GRADIENT &&
                       (role < UPDATE_STATES + states || role == UPDATE_STEPS)
                   ? READS | WRITES
                   : READS;
    }
    if (operand < launch->count - launch->written)
        return READS;
    return kernel == KERNEL_SCATTER || kernel == KERNEL_FACTOR || kernel == KERNEL_RECURRENT ? READS | WRITES
                                                                                             : WRITES;
}

static Instruction *instruction_for(Arena *arena, const Backend *backend, Kernel kernel,
                                    const Launch *launch) {
    static const size_t args_bytes[KERNEL_COUNT] = {
        [KERNEL_POINTWISE] = sizeof(PointwiseArgs), [KERNEL_MATMUL] = sizeof(MatmulArgs),
        [KERNEL_REDUCE] = sizeof(ReduceArgs),       [KERNEL_LINES] = sizeof(LineArgs),
        [KERNEL_GATHER] = sizeof(IndexArgs),        [KERNEL_SCATTER] = sizeof(IndexArgs),
        [KERNEL_TRIANGLE] = sizeof(TriangleArgs),   [KERNEL_SEQUENCE] = sizeof(SequenceArgs),
        [KERNEL_RANDOM] = sizeof(RandomArgs),       [KERNEL_UPDATE] = sizeof(UpdateArgs),
        [KERNEL_FACTOR] = sizeof(FactorArgs),       [KERNEL_CONVOLUTION] = sizeof(ConvolutionArgs),
        [KERNEL_POOL] = sizeof(PoolArgs),           [KERNEL_NORM] = sizeof(NormArgs),
        [KERNEL_ATTENTION] = sizeof(AttentionArgs), [KERNEL_RECURRENT] = sizeof(Cell),
    };
    Instruction *instruction =
        instruction_new(arena, backend, kernel, launch->name, launch->count + (launch->out != NULL),
                        launch->args, args_bytes[kernel]);
    instruction->launch.written = launch->written;
    for (int i = 0; i < instruction->count; i++) {
        instruction->operands[i] = i < launch->count ? launch->in[i] : launch->out;
        instruction->access[i] = (uint8_t)access_to(kernel, launch, i);
    }
    return instruction;
}

void record_launch(const Backend *backend, Kernel kernel, const Launch *launch) {
    RECORD_OR_RETURN();
    Recorder *recorder = this_thread.recorder;
    add_instruction(recorder, instruction_for(&recorder->recording->program.scrap, backend, kernel, launch),
                    launch->out != NULL);
}

void record_crossing(const char *op, Tensor *to, Tensor *from) {
    RECORD_OR_RETURN();
    Recorder *recorder = this_thread.recorder;
    Instruction *copy = instruction_for(&recorder->recording->program.scrap, backend_of(to), KERNEL_COPY,
                                        &(Launch){op, to, &from, 1});
    copy->kind = CROSSES_DEVICES;
    add_instruction(recorder, copy, true);
}
