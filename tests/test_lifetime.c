#include "support.h"

#include <pthread.h>

static size_t live_bytes(void) {
    return ct_memory_of(CT_CPU).live_bytes;
}

static ct_tensor thousand(void) {
    return ct_ones(CT_DIMS(1000), CT_F32);
}

static void a_closed_scope_leaves_stale_handles(void **state) {
    ct_scope scope = ct_scope_open();
    ct_tensor inner = thousand();
    ct_scope_close(scope);
    for (int i = 0; i < 10; i++)
        assert_non_null(thousand()); /* reuses the slot */
    assert_fails(ct_exp(inner), CT_ERR_STALE, "ct_escape or ct_keep");
    assert_fails(ct_exp((ct_tensor)&scope), CT_ERR_STALE, "exp");
    assert_fails(ct_exp(CT_NONE), CT_ERR_ARGUMENT, "CT_NONE");
}

static void releasing_twice_is_an_error(void **state) {
    size_t before = live_bytes();
    ct_tensor t = thousand();
    ct_release(t);
    assert_int_equal(live_bytes(), before);
    ct_release(NULL);
    ct_release(CT_NONE);
    assert_int_equal(ct_error_code(), CT_OK);
    ct_release(t);
    assert_error(CT_ERR_STALE, "release");
}

static void escape_goes_one_scope_out_and_keep_all_the_way(void **state) {
    ct_scope outer = ct_scope_open(), inner = ct_scope_open();
    ct_tensor t = thousand(), escaped = ct_escape(t), kept = ct_keep(t);
    ct_scope_close(inner);
    assert_int_equal(ct_numel(escaped), 1000);
    ct_scope_close(outer);
    assert_int_equal(ct_numel(escaped), CT_NO_SIZE);
    assert_error(CT_ERR_STALE, "numel");
    assert_same(kept, thousand());
    ct_release(kept);
}

static void a_no_op_still_gives_a_fresh_handle(void **state) {
    ct_tensor t = thousand(),
              same[] = {ct_cast(t, CT_F32), ct_contiguous(t), ct_to(t, CT_CPU), ct_reshape(t, CT_DIMS(1000))};
    for (int i = 0; i < LENGTH(same); i++) {
        assert_ptr_equal(ct_data(same[i]), ct_data(t));
        ct_release(same[i]);
    }
    assert_int_equal(ct_numel(t), 1000);
}

static void closing_unwinds_inner_scopes_and_the_grad_mode(void **state) {
    size_t before = live_bytes();
    ct_scope outer = ct_scope_open();
    assert_true(ct_set_grad_enabled(false));
    ct_scope inner = ct_scope_open();
    assert_non_null(thousand());
    ct_scope_close(outer);
    assert_int_equal(live_bytes(), before);
    assert_true(ct_set_grad_enabled(true));

    CT_SCOPED;
    ct_tensor survivor = thousand();
    ct_scope_close(inner);
    ct_scope_close(outer);
    ct_scope_close((ct_scope){0});
    ct_scope_close((ct_scope){12345});
    assert_int_equal(ct_numel(survivor), 1000);
}

static void rebind_carries_state_through_a_loop(void **state) {
    ct_tensor x = ct_variable(ct_float(3)), power = ct_float(1);
    for (int i = 0; i < 4; i++) {
        CT_SCOPED;
        ct_assert_ok(ct_rebind(power, ct_mul(power, x)));
    }
    assert_true(ct_item(power) == 81);
    assert_true(ct_item(gradient_of_sum(power, x)) == 108);
    assert_refuses(ct_rebind(power, NULL), CT_ERR_ARGUMENT, "NULL");
    assert_true(ct_item(power) == 81);
}

static void the_tape_keeps_only_what_backward_needs(void **state) {
    ct_tensor x = ct_variable(thousand()), loss;
    size_t before = live_bytes();
    {
        CT_SCOPED;
        loss = ct_escape(ct_sum(ct_mul(ct_exp(ct_add(ct_neg(x), ct_float(1))), ct_float(2))));
    }
    assert_int_equal(live_bytes() - before, sizeof(float[1000])); /* exp's result */
    ct_assert_ok(ct_backward(loss));
    assert_int_equal(live_bytes() - before, sizeof(float[1000])); /* the gradient */
    assert_same(ct_grad(x), ct_full_like(x, ct_int(-2)));
}

static void a_million_nodes_need_no_stack(void **state) {
    ct_tensor x = ct_variable(ct_float(0));
    for (int with_backward = 0; with_backward < 2; with_backward++) {
        CT_SCOPED;
        ct_tensor y = x, one = ct_float(1);
        for (int i = 0; i < 1000000; i++)
            y = ct_add(y, one);
        assert_true(ct_item(y) == 1e6);
        if (with_backward)
            assert_true(ct_item(gradient_of_sum(y, x)) == 1);
    }
}

static void dropped_passes_return_their_memory(void **state) {
    ct_tensor w = ct_variable(ct_ones(CT_DIMS(8, 8), CT_F32));
    ct_memory before = ct_memory_of(CT_CPU);
    for (int i = 0; i < 100000; i++) {
        CT_SCOPED;
        assert_non_null(ct_tanh(ct_matmul(w, w)));
    }
    assert_int_equal(live_bytes(), before.live_bytes);
    assert_int_equal(ct_memory_of(CT_CPU).live_tensors, before.live_tensors);
}

static void the_pool_stays_bounded(void **state) {
    ct_trim_memory(CT_CPU);
    assert_int_equal(ct_memory_of(CT_CPU).cached_bytes, 0);
    const int64_t step = 400, shapes = 100000;
    for (int64_t i = 1; i <= shapes; i++)
        ct_release(ct_empty(CT_DIMS(i, step), CT_U8));
    assert_in_range(ct_memory_of(CT_CPU).cached_bytes, 1, 3 * step * shapes + (32 << 20));
}

typedef struct {
    ct_tensor shared, foreign, made;
    ct_status release_status;
} Visit;

static void *visit(void *argument) {
    Visit *v = argument;
    ct_scope_open(); /* never closed: the thread's end does that */
    v->made = ct_keep(ct_add(v->shared, thousand()));
    ct_release(v->foreign);
    v->release_status = ct_error_code();
    ct_set_grad_enabled(false);
    return ct_set_device(CT_META) ? NULL : v;
}

static void threads_have_their_own_state_and_share_kept_tensors(void **state) {
    Visit v = {.shared = ct_keep(thousand()), .foreign = thousand()};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, visit, &v), 0);
    pthread_join(thread, NULL);
    assert_int_equal(v.release_status, CT_ERR_ARGUMENT);
    assert_true(ct_error_code() == CT_OK && ct_current_device() == CT_CPU && ct_set_grad_enabled(true));
    assert_same(v.made, ct_add(v.foreign, v.foreign));
    ct_release(v.made);
    ct_release(v.shared);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void wrapped_memory_is_shared_until_its_last_view_goes(void **state) {
    float values[] = {1, 2, 3, 4, 5, 6};
    int releases = 0;
    ct_tensor t = ct_wrap(values, CT_DIMS(3, 2), CT_F32,
                          (ct_wrap_options){(int64_t[]){1, 3}, count_release, &releases});
    ct_tensor row = ct_select(t, 0, 1);
    ct_release(t);
    assert_same(row, VECTOR(CT_F32, 2, 5));
    ct_assert_ok(ct_assign(row, ct_int(0)));
    assert_true(values[1] == 0 && values[4] == 0 && releases == 0);
    ct_release(row);
    assert_int_equal(releases, 1);

    ct_tensor head = ct_wrap(values, CT_DIMS(5), CT_F32, ct_wrap_defaults());
    ct_assert_ok(ct_assign(ct_wrap(values + 1, CT_DIMS(5), CT_F32, ct_wrap_defaults()), head));
    assert_same(head, VECTOR(CT_F32, 1, 1, 0, 3, 4));
    assert_fails(ct_wrap((char *)values + 1, CT_DIMS(1), CT_F32, ct_wrap_defaults()), CT_ERR_ARGUMENT,
                 "aligned");
    assert_fails(ct_wrap(NULL, CT_DIMS(1), CT_F32, ct_wrap_defaults()), CT_ERR_ARGUMENT, "NULL");
}

TEST_MAIN(TEST(a_closed_scope_leaves_stale_handles), TEST(releasing_twice_is_an_error),
          TEST(escape_goes_one_scope_out_and_keep_all_the_way), TEST(a_no_op_still_gives_a_fresh_handle),
          TEST(closing_unwinds_inner_scopes_and_the_grad_mode), TEST(rebind_carries_state_through_a_loop),
          TEST(the_tape_keeps_only_what_backward_needs), TEST(a_million_nodes_need_no_stack),
          TEST(dropped_passes_return_their_memory), TEST(the_pool_stays_bounded),
          TEST(threads_have_their_own_state_and_share_kept_tensors),
          TEST(wrapped_memory_is_shared_until_its_last_view_goes))
