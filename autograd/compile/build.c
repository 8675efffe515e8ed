#include "autograd/compile/passes.h"
#include "autograd/compile/recording.h"

static void run_passes(Recording *recording) {
    Program *program = &recording->program;
    simplify(program);
    pool_before_relus(program);
    const Code plain = program->code;
    roll_loops(program);
    fuse(program);
    if ((recording->why_unfused = generate(program)))
        program->code = plain;
    pair_updates(program);
    form_stages(program);
    lay_out(program);
    arena_free(&program->scrap);
    recording->is_built = true;
}

bool build(Recording *recording) {
    if (setjmp(recording->on_failure))
        return false;
    run_passes(recording);
    return true;
}
