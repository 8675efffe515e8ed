#include "autograd/compile/recorder.h"
#include "autograd/compile/stage.h"
#include "autograd/ops/ops.h"
#include "autograd/profile.h"

ct_status run_instruction(const Instruction *instruction) {
    const Launch *launch = &instruction->launch;
    switch (instruction->kind) {
    case RUNS_KERNEL:
        return run_kernel(this_thread.profile, instruction->backend, instruction->kernel, launch);
    case CROSSES_DEVICES: return launch_copy(launch->name, launch->out, launch->in[0]);
    case CALLS_BACK: return replay_callback(instruction);
    default: return run_stage(instruction);
    }
}

/* The recordings of one function share their room, since only one of them runs at a time. */
static bool find_room(Recording *recording, Storage **arenas) {
    for (int slot = 0; slot < BACKEND_SLOTS; slot++) {
        Buffer *home = recording->program.arenas[slot];
        if (!home)
            continue;
        if (arenas[slot] && (int64_t)arenas[slot]->pooled_bytes < home->bytes)
            storage_release(arenas[slot]), arenas[slot] = NULL;
        if (!arenas[slot] && !(arenas[slot] = storage_new(home->storage.backend, home->bytes, 1)))
            return FAIL_FALSE(ct_error_code(), "call: %s", ct_error());
        if (home->storage.data != arenas[slot]->data)
            home->storage.data = arenas[slot]->data, drop_graphs(recording);
    }
    return true;
}

/* Each draw keeps its place among the call's, in the thread's stream as it is now. */
static ct_status draw(const Recording *recording, const Instruction *instruction, ct_random_state start) {
    RandomArgs args = *(const RandomArgs *)instruction->launch.args;
    args.seed = start.seed, args.counter += start.counter - recording->random.counter;
    Instruction moved = *instruction;
    moved.launch.args = &args;
    return run_instruction(&moved);
}

static ct_status run_code(Recording *recording) {
    const ct_random_state start = random_state();
    move_random_state((ct_random_state){start.seed, start.counter + recording->drawn});
    const Code *code = &recording->program.code;
    /* A profile needs the launches one by one. */
    const Graph *graph = recording->graphs,
                *end = this_thread.profile ? graph : graph + recording->graph_count;
    ct_status status = CT_OK;
    for (int at = 0; status == CT_OK && at < code->count; at++) {
        if (graph < end && graph->first == at) {
            status = graph->backend->remote->run_graph(graph->backend, graph->graph);
            at += graph++->count - 1;
        } else {
            status = runs(code->at[at], KERNEL_RANDOM) ? draw(recording, code->at[at], start)
                                                       : run_instruction(code->at[at]);
        }
    }
    return status;
}

static ct_status run_paced(Recording *recording) {
    const bool was_alone = this_thread.works_alone;
    this_thread.works_alone |= recording->pace.is_alone;
    const double start = seconds_now();
    const ct_status status = run_code(recording);
    pace_note(&recording->pace, seconds_now() - start);
    this_thread.works_alone = was_alone;
    return status;
}

ct_status replay(Recording *recording, Storage **arenas, ct_tensor *outputs) {
    CT_SCOPED;
    ct_tensor made[CT_MAX_OPERANDS];
    /* All that can run out of memory comes before the first write. */
    bool ok = find_room(recording, arenas) && make_results(recording) && deliver_outputs(recording, made) &&
              escape_all(true, made, recording->outputs) == CT_OK;
    /* The first replay has loaded every kernel, which cannot be done while a graph is made. */
    if (ok && recording->replays++ > 0)
        make_graphs(recording);
    for (const Port *port = recording->ports.at; ok && port < recording->ports.at + recording->ports.count;
         port++)
        if (port->is_first && buffer_of(port->view)->is_assigned)
            note_write(port->found);
    if ((ok = ok && run_paced(recording) == CT_OK))
        deliver_gradients(recording);
    drop_results(recording);
    for (int i = 0; i < recording->outputs; i++)
        outputs[i] = ok ? made[i] : NULL;
    return ok ? CT_OK : ct_error_code();
}
