#include "support.h"

typedef struct {
    ct_tensor weight, derived;
    double dropout;
    int calls;
} Cell;

/* The two states trade places, and it reaches a variable and a result of it through the context. */
static ct_tensor cell_step(ct_tensor *state, ct_tensor x, void *context) {
    Cell *cell = context;
    cell->calls++;
    ct_tensor old = state[0];
    state[0] = state[1];
    state[1] = ct_tanh(ct_add(ct_mul(ct_dropout(old, cell->dropout, true), cell->weight),
                              x == CT_NONE ? cell->derived : ct_mul(x, cell->derived)));
    state[2] = ct_add(state[2], ct_int(1));
    return x == CT_NONE ? CT_NONE : ct_sum(state[1]);
}

typedef struct {
    enum { BY_HAND, SCANNED, RECOMPUTED } way;
    Cell cell;
} Loop;

static ct_tensor loop_of(const ct_tensor *in, void *context) {
    Loop *loop = context;
    const int64_t steps = ct_size(in[2], 0);
    ct_seed(3);
    loop->cell = (Cell){in[1], ct_cos(in[1]), 0.25};
    ct_tensor state[] = {in[0], ct_neg(in[0]), ct_int(0)}, ys[16];
    for (int64_t i = 0; loop->way == BY_HAND && i < steps; i++)
        ys[i] = cell_step(state, ct_select(in[2], 0, i), &loop->cell);
    ct_tensor all = loop->way == BY_HAND ? ct_stack(ys, (int)steps, 0)
                                         : ct_scan(cell_step, &loop->cell, state, 3, steps,
                                                   (ct_scan_options){in[2], loop->way == RECOMPUTED});
    assert_true(ct_item(state[2]) == steps);
    return ct_add(ct_sum(ct_sin(all)), ct_sum(ct_mul(state[0], loop->cell.derived)));
}

static void every_way_has_the_same_derivatives(void **state) {
    ct_tensor results[3][7];
    for (int way = BY_HAND; way <= RECOMPUTED; way++) {
        ct_seed(1);
        ct_tensor in[] = {ct_variable(ct_randn(CT_DIMS(4), CT_F64)),
                          ct_variable(ct_randn(CT_DIMS(4), CT_F64)),
                          ct_variable(ct_randn(CT_DIMS(11, 4), CT_F64))};
        Loop loop = {way};
        ct_tensor *own = results[way];
        own[0] = loop_of(in, &loop);
        const uint64_t drawn = ct_get_random_state().counter;
        ct_assert_ok(ct_vjp(own[0], CT_NONE, in, 3, own + 1));
        assert_true(loop.cell.calls == (way == RECOMPUTED ? 22 : 11) &&
                    ct_get_random_state().counter == drawn);
        ct_assert_ok(ct_backward(ct_sum(ct_square(ct_add(own[1], own[2])))));
        for (int i = 0; i < 3; i++)
            own[4 + i] = ct_grad(in[i]);
        for (int i = 0; i < 7; i++)
            ct_assert_close(own[i], results[BY_HAND][i], 1e-12, 1e-13);
    }
}

static size_t peak_of(int64_t steps, bool recompute) {
    CT_SCOPED;
    ct_tensor w = ct_variable(ct_ones(CT_DIMS(100), CT_F32)), state[] = {w, w, ct_int(0)};
    Cell cell = {w, w};
    const size_t before = ct_memory_of(test_device()).live_bytes;
    ct_reset_peak_memory(test_device());
    assert_ptr_equal(ct_scan(cell_step, &cell, state, 3, steps, (ct_scan_options){CT_NONE, recompute}),
                     CT_NONE);
    ct_assert_ok(ct_backward(ct_sum(state[1])));
    return ct_memory_of(test_device()).peak_bytes - before;
}

static void recomputing_needs_the_root_of_the_memory(void **state) {
    need_speed();
    assert_true(peak_of(10000, false) > 90 * peak_of(100, false));
    assert_true(peak_of(10000, true) < 10 * peak_of(100, true));
    assert_true(peak_of(10000, true) < peak_of(10000, false) / 20);
}

/* x * w^depth, with each level in a block of its own. */
static ct_status power_block(const ct_tensor *in, ct_tensor *out, void *context) {
    Cell *cell = context;
    if (cell->calls > 1 && ct_recompute(power_block, cell + 1, in, 1, out, 1))
        return ct_error_code();
    out[0] = ct_mul(cell->calls > 1 ? out[0] : in[0], cell->weight);
    return CT_OK;
}

static ct_tensor counting(ct_tensor gradient, void *count) {
    ++*(int *)count;
    return CT_NONE;
}

static void blocks_nest_and_notice_changes(void **state) {
    ct_tensor w = ct_variable(VECTOR(CT_F64, 2)), x = VECTOR(CT_F64, 5), y;
    Cell levels[] = {{w, .calls = 3}, {w, .calls = 2}, {w, .calls = 1}};
    int hooked = 0;
    ct_assert_ok(ct_add_hook(w, counting, &hooked, NULL));
    ct_assert_ok(ct_recompute(power_block, levels, &x, 1, &y, 1));
    assert_same(gradient_of_sum(y, w), VECTOR(CT_F64, 60));
    assert_int_equal(hooked, 1);

    ct_assert_ok(ct_recompute(power_block, levels, &x, 1, &y, 1));
    ct_assert_ok(ct_assign(w, ct_int(3)));
    assert_refuses(ct_backward(y), CT_ERR_AUTOGRAD, "gave other values when it ran again");
    levels[2].weight = ct_clone(w);
    ct_assert_ok(ct_recompute(power_block, levels, &x, 1, &y, 1));
    ct_release(levels[2].weight);
    assert_refuses(ct_backward(y), CT_ERR_STALE, "stale");
    assert_refuses(ct_recompute(power_block, levels, &x, 1, &y, 1), CT_ERR_STALE, "stale");
    assert_null(y);
}

static ct_tensor clocked(ct_tensor *state, ct_tensor x, void *context) {
    state[1] = ct_add(state[1], ct_float(0.5));
    state[0] = ct_mul(state[0], state[1]);
    return CT_NONE;
}

static void a_weak_scalar_stays_weak(void **state) {
    ct_tensor x = ct_variable(VECTOR(CT_F32, 1)), carried[] = {x, ct_float(0)};
    assert_ptr_equal(ct_scan(clocked, NULL, carried, 2, 4, (ct_scan_options){CT_NONE, true}), CT_NONE);
    assert_same(gradient_of_sum(carried[0], x), VECTOR(CT_F32, 1.5));
}

static ct_tensor growing(ct_tensor *state, ct_tensor x, void *context) {
    state[0] = ct_unsqueeze(state[0], 0);
    return CT_NONE;
}

static void bad_loops_are_named(void **state) {
    ct_tensor first = VECTOR(CT_F32, 1), carried = first;
    assert_fails(ct_scan(growing, NULL, &carried, 1, 2, ct_scan_defaults()), CT_ERR_SHAPE,
                 "step 0 turned state 0 from f32 [1] into f32 [1,1]");
    assert_ptr_equal(carried, first);
    assert_fails(ct_scan(growing, NULL, &carried, 1, 2, (ct_scan_options){first}), CT_ERR_SHAPE,
                 "xs is [1], but there are 2 steps");
    assert_fails(ct_scan(growing, NULL, &carried, 1, -1, ct_scan_defaults()), CT_ERR_ARGUMENT, "scan");
    assert_ptr_equal(ct_scan(growing, NULL, &carried, 1, 0, ct_scan_defaults()), CT_NONE);
    assert_same(carried, first);
}

TEST_MAIN(TEST(every_way_has_the_same_derivatives), TEST(recomputing_needs_the_root_of_the_memory),
          TEST(blocks_nest_and_notice_changes), TEST(a_weak_scalar_stays_weak), TEST(bad_loops_are_named))
