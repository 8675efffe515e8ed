/* Which instructions make a stage, and along which dim each is cut. */
#include "autograd/compile/stage.h"

enum { MOST_MEMBERS = 256, LEAST_UNITS = 8, LEAST_ODD_UNITS = 15 };

typedef struct {
    Grouper grouper;
    int mark; /* on the buffers that the members use, whose span and is_written then count */
    int count;
    StageMember members[MOST_MEMBERS];
    int64_t units;
    Cost cost;
    bool may_fail, has_effect;
} Group;

/* If the cut gives each band a stretch of the buffer to itself, the bytes of them all. Otherwise 0. Two
 * operands with one span have the same stretch in each band. */
static int64_t span_of(const Instruction *instruction, const Index *cut, int operand) {
    const Tensor *t = instruction->operands[operand];
    const int64_t stride = stride_along(instruction, cut, operand);
    int64_t first = t->offset, last = t->offset;
    for (int d = 0; d < t->rank; d++)
        if (d != cut->dims[operand])
            *(t->axes[d].stride < 0 ? &first : &last) += (t->axes[d].size - 1) * t->axes[d].stride;
    return first >= 0 && last < stride ? stride * cut->size * dtype_size(t->dtype) : 0;
}

static bool is_summed(const Instruction *instruction, const Index *cut, int operand) {
    return instruction->access[operand] & WRITES && !stride_along(instruction, cut, operand);
}

/* Each band's share must be a plain term of the sum. */
static bool can_sum(const Instruction *instruction, int operand) {
    const Tensor *t = instruction->operands[operand];
    return t->dtype >= CT_F32 && distinct_count(t) * dtype_size(t->dtype) == buffer_of(t)->bytes &&
           !(instruction->kernel == KERNEL_MATMUL && instruction->launch.count > 2) &&
           !(instruction->kernel == KERNEL_REDUCE && ((const ReduceArgs *)instruction->launch.args)->mean);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static bool suits(const Group *group, const Instruction *instruction, const Index *cut) {
    bool is_linked = group->count == 0;
    for (int i = 0; i < instruction->count; i++) {
        const Buffer *buffer = buffer_of(instruction->operands[i]);
        /* The eager kernels count on dense results. */
        if (is_summed(instruction, cut, i)
                ? !can_sum(instruction, i)
                : instruction->access[i] & WRITES && instruction->kernel != KERNEL_GENERATED &&
                      !span_of(instruction, cut, i))
            return false;
        if (buffer->mark != group->mark)
            continue;
        const bool lines_up = buffer->span && buffer->span == span_of(instruction, cut, i);
        if (!lines_up && (buffer->is_written || instruction->access[i] & WRITES))
            return false;
        is_linked |= lines_up;
    }
    /* A routine's sums need a stage to share them out. */
    const bool needs_stage = group->count == 0 && instruction->kernel == KERNEL_GENERATED;
    const int64_t units = common_divisor(cut->size, group->units);
    return is_linked && (needs_stage || ((units >= LEAST_ODD_UNITS || units % 2 == 0) &&
                                         is_worth_cutting(cost_of(instruction, cut))));
}

/* A cut along the outermost dim of the data leaves the most instructions able to follow. */
static double merit_of(const Instruction *instruction, const Index *cut) {
    double merit = 0;
    for (int i = 0; i < instruction->count; i++)
        merit += (double)span_of(instruction, cut, i) * (instruction->access[i] & WRITES ? 1024 : 1);
    return cut->size >= LEAST_UNITS ? merit + 1 : merit / 0x1p40;
}

static bool take(Grouper *grouper, Instruction *instruction, bool is_next) {
    Group *group = (Group *)grouper;
    const bool fails = may_fail(instruction), acts = has_effect(instruction);
    if (instruction->kind != RUNS_KERNEL || !instruction->backend->share || group->count == MOST_MEMBERS ||
        (group->count && instruction->starts_stage) ||
        ((group->may_fail || fails) && (group->has_effect || acts)))
        return false;
    Index indices[MOST_INDICES];
    const Index *cut = NULL;
    for (int d = 0, count = indices_of(instruction, indices); d < count; d++)
        if (suits(group, instruction, &indices[d]) &&
            (!cut || merit_of(instruction, &indices[d]) > merit_of(instruction, cut)))
            cut = &indices[d];
    if (!cut)
        return false;
    StageMember *member = &group->members[group->count++];
    *member = (StageMember){instruction, *cut};
    for (int i = 0; i < instruction->count; i++) {
        Buffer *buffer = buffer_of(instruction->operands[i]);
        const int64_t span = span_of(instruction, cut, i);
        if (buffer->mark != group->mark)
            buffer->mark = group->mark, buffer->span = span, buffer->is_written = false, buffer->own_uses = 0;
        buffer->span = buffer->span == span ? span : 0;
        buffer->is_written |= instruction->access[i] >= WRITES;
        buffer->own_uses += __builtin_popcount(instruction->access[i]);
        member->summed |= (uint64_t)is_summed(instruction, cut, i) << i;
    }
    group->units = common_divisor(cut->size, group->units);
    group->cost = joint_cost(group->cost, cost_of(instruction, cut));
    group->may_fail |= fails, group->has_effect |= acts;
    return true;
}

/* Points a summed result at a copy for each task, and returns what adds them up. */
static Instruction *add_partials(Arena *arena, const Stage *stage, StageMember *member, int operand) {
    Tensor *t = member->instruction->operands[operand];
    const int64_t size = dtype_size(t->dtype), elements = buffer_of(t)->bytes / size;
    const int64_t bytes = member->partial_bytes[operand] = round_up(buffer_of(t)->bytes, CACHE_LINE);
    Buffer *partials = buffer_new(arena, TEMPORARY, backend_of(t), stage->tasks * bytes);
    Instruction *sum = instruction_new(arena, backend_of(t), KERNEL_REDUCE, "sum of bands", 2,
                                       &(ReduceArgs){FOLD_SUM, 1}, sizeof(ReduceArgs));
    sum->operands[0] =
        view_new(arena, partials, t->dtype, &(Layout){2, {{stage->tasks, bytes / size}, {elements, 1}}}, 0);
    sum->operands[1] = view_new(arena, buffer_of(t), t->dtype, &(Layout){1, {{elements, 1}}}, 0);
    sum->access[0] = READS, sum->access[1] = WRITES;
    set_launch(sum, true);
    t->storage = &partials->storage;
    return sum;
}

/* A temporary that no other instruction uses needs room for one band only. */
static void make_locals(Program *program, Stage *stage, const Code *members) {
    for (int at = 0; at < members->count; at++) {
        for (int i = 0; i < members->at[at]->count; i++) {
            Buffer *buffer = buffer_of(members->at[at]->operands[i]);
            if (buffer->kind == TEMPORARY && buffer->span == buffer->bytes &&
                buffer->own_uses == buffer->readers + buffer->writers)
                buffer->kind = LOCAL,
                buffer->bytes = buffer->bytes / stage->units * ceil_div(stage->units, stage->bands);
        }
    }
    stage->scratch = buffer_new(&program->lasting, LOCAL, members->at[0]->backend, 0);
    place_buffers(program, members, LOCAL, stage->scratch);
    stage->spare = stage->scratch->bytes;
}

static void append_stage(Program *program, Stage *stage, const Code *members, Code *code) {
    Arena *arena = &program->scrap;
    make_locals(program, stage, members);
    int operands = 0;
    for (int at = 0; at < members->count; at++)
        operands += members->at[at]->count;
    Instruction *whole =
        instruction_new(arena, members->at[0]->backend, KERNEL_COPY, "stage", operands, NULL, 0);
    whole->kind = RUNS_STAGE, whole->launch.args = stage, whole->count = 0;
    APPEND(arena, code, whole);
    for (StageMember *member = stage->members; member < stage->members + stage->count; member++) {
        const Instruction *instruction = member->instruction;
        member->partial_bytes = NEW(&program->lasting, int64_t, instruction->count);
        for (int64_t i = 0, spare_end = stage->spare; i < instruction->count; i++) {
            if (member->summed >> i & 1) {
                Instruction *sum = add_partials(arena, stage, member, (int)i);
                APPEND(arena, code, sum);
                stage->scratch->bytes = max64(stage->scratch->bytes, spare_end += member->partial_bytes[i]);
            }
            whole->operands[whole->count] = instruction->operands[i],
            whole->access[whole->count++] = instruction->access[i];
        }
    }
}

static void finish(Grouper *grouper, Code *code) {
    Group *group = (Group *)grouper;
    Program *program = grouper->program;
    Code members = {0};
    for (int i = 0; i < group->count; i++)
        APPEND(&program->scrap, &members, group->members[i].instruction);
    Stage head = {group->units, .count = group->count};
    if ((members.count > 1 || (members.count == 1 && members.at[0]->kernel == KERNEL_GENERATED)) &&
        choose_bands(&head, group->cost)) {
        Stage *stage = arena_take(&program->lasting, sizeof head + (size_t)head.count * sizeof(StageMember));
        *stage = head;
        memcpy(stage->members, group->members, (size_t)head.count * sizeof(StageMember));
        append_stage(program, stage, &members, code);
    } else {
        for (int i = 0; i < members.count; i++)
            APPEND(&program->scrap, code, members.at[i]);
    }
    group->mark = new_mark(program), group->count = 0, group->units = 0, group->cost = (Cost){0};
    group->may_fail = group->has_effect = false;
}

void form_stages(Program *program) {
    Group *group = NEW(&program->scrap, Group, 1);
    group->grouper = (Grouper){take, finish, program};
    group->mark = new_mark(program);
    regroup(&group->grouper);
}
