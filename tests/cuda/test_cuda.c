/* What is particular to a GPU: faults, memory, several devices, and sizes at which its kernels change course.
 */
#include "../network.h"

#include <dlpack/dlpack.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static ct_tensor on_cpu(ct_tensor t) {
    return ct_to(t, CT_CPU);
}

static void copies_cross_in_any_layout_and_carry_gradients(void **state) {
    for (Arrangement arrangement = 0; arrangement < ARRANGEMENTS; arrangement++) {
        ct_tensor host = ct_variable(on_cpu(ct_randn(CT_DIMS(5, 3, 9), CT_F32)));
        ct_tensor there = ct_to(arranged(host, arrangement), test_device());
        assert_int_equal(ct_device_of(there), test_device());
        assert_same(on_cpu(arranged(there, arrangement)), host);
        assert_same(gradient_of_sum(ct_square(there), host), ct_mul(host, ct_int(2)));
    }
    assert_same(on_cpu(ct_expand(VECTOR(CT_I8, 1, 2), CT_DIMS(2, 2))),
                on_cpu(TENSOR(CT_I8, CT_DIMS(2, 2), 1, 2, 1, 2)));
    assert_shape(ct_to(on_cpu(ct_zeros(CT_DIMS(0, 3), CT_F16)), test_device()), CT_DIMS(0, 3));
    assert_fails(ct_add(VECTOR(CT_F32, 1), on_cpu(VECTOR(CT_F32, 1))), CT_ERR_DEVICE,
                 "cuda:0 and cpu; move one with ct_to");
    assert_fails(ct_data(VECTOR(CT_F32, 1)), CT_ERR_DEVICE, "the tensor is on cuda:0");
}

static void two_gpus_work_side_by_side(void **state) {
    if (ct_cuda_count() < 2) {
        print_message("SKIPPED: a test that needs two GPUs\n");
        skip();
    }
    ct_tensor x = ct_variable(ct_randn(CT_DIMS(4, 4), CT_F64)),
              moved = ct_to(ct_transpose(x, 0, 1), CT_CUDA(1));
    ct_tensor gradient = gradient_of_sum(ct_matmul(moved, moved), x);
    assert_near(gradient, gradient_of_sum(ct_matmul(x, x), x));
    assert_fails(ct_add(x, moved), CT_ERR_DEVICE, "cuda:0 and cuda:1");
    assert_fails(ct_to(ct_gather(x, 0, TENSOR(CT_I64, CT_DIMS(1, 1), 4)), CT_CUDA(1)), CT_ERR_INDEX,
                 "gather: index 4");
}

static void a_fault_stops_writes_until_it_is_reported(void **state) {
    Network net = network_new(8, 10, 4);
    assert_non_null(network_step(&net));
    ct_tensor weight = net.layers[0].weight, before = ct_clone(ct_detach(weight)),
              x = VECTOR(CT_F32, 1, 2, 3);
    ct_tensor bad = I64S(1, -7), zero = I64S(0), taken = ct_index_select(x, 0, bad);
    assert_non_null(ct_div(zero, zero));
    assert_non_null(network_step(&net));
    ct_assert_ok(ct_assign(x, ct_int(0)));
    ct_tensor identity = ct_eye(2, 2, CT_F32);
    assert_true(isnan(ct_item(ct_sum(x))));
    assert_error(CT_ERR_INDEX, "index_select: index -7 is out of range for a dim of size 3");

    assert_same(weight, before);
    assert_same(x, VECTOR(CT_F32, 1, 2, 3));
    assert_same(taken, VECTOR(CT_F32, 2, 0));
    assert_same(identity, TENSOR(CT_F32, CT_DIMS(2, 2), 1, 0, 0, 1));
    assert_non_null(network_step(&net));
    assert_false(ct_equal(weight, before));
    network_free(&net);
}

/* The same calls on each device, from the same seed. */
#define assert_devices_agree(expression, error)                \
    do {                                                       \
        CT_SCOPED;                                             \
        ct_tensor results[2];                                  \
        for (int side = 0; side < 2; side++) {                 \
            use_side(side);                                    \
            results[side] = on_cpu(expression);                \
        }                                                      \
        ct_assert_close(results[1], results[0], error, error); \
    } while (0)

static void use_side(int side) {
    ct_assert_ok(ct_set_device(side ? test_device() : CT_CPU));
    ct_set_random_state((ct_random_state){0x123456789abcdef, UINT32_MAX - 100});
}

static void both_devices_draw_one_stream(void **state) {
    for (ct_dtype dtype = CT_F16; dtype <= CT_F64; dtype++) {
        assert_devices_agree(ct_rand(CT_DIMS(1001), dtype), 0);
        assert_devices_agree(ct_randn(CT_DIMS(1001), dtype), dtype == CT_F64   ? 1e-13
                                                             : dtype == CT_F32 ? 1e-5
                                                                               : 1e-2);
    }
    assert_devices_agree(ct_randint(CT_DIMS(1001), INT64_MIN, INT64_MAX - 5, CT_I64), 0);
    assert_devices_agree(ct_randint(CT_DIMS(1001), -3, 100, CT_I8), 0);
    assert_devices_agree(ct_multinomial(ct_rand(CT_DIMS(3, 50), CT_F64), 20, true), 0);
    assert_devices_agree(ct_multinomial(ct_ones(CT_DIMS(0, 5), CT_F64), 2, true), 0);
    assert_devices_agree(ct_linspace(-0.1, 7, 1001, CT_F64), 0);
    for (int64_t count = 1; count < 6000; count = 3 * count + 1)
        assert_devices_agree(ct_randperm(count), 0);
}

static ct_tensor digits(ct_dims shape, ct_dtype dtype) {
    return ct_randint(shape, -9, 10, dtype);
}

static ct_tensor near_one(ct_dims shape) {
    return ct_uniform(shape, 0.999, 1.001, CT_F64);
}

static ct_tensor slope_of(ct_tensor (*op)(ct_tensor, int), ct_tensor x, int dim) {
    x = ct_variable(x);
    return gradient_of_sum(ct_mul(op(x, dim), ct_rand(ct_shape(x), ct_dtype_of(x))), x);
}

static ct_tensor prod_along(ct_tensor x, int dim) {
    return ct_prod_dims(x, CT_DIMS(dim), true);
}

/* Long lines are cut into segments, along memory and across it. */
static void few_long_lines(void **state) {
    for (int dim = 0; dim < 2; dim++) {
        ct_dims shape = dim ? CT_DIMS(2, 40001) : CT_DIMS(9001, 5);
        assert_devices_agree(ct_sum_dims(digits(shape, CT_F32), CT_DIMS(dim), false), 0);
        assert_devices_agree(ct_argmax(digits(shape, CT_I32), dim, false), 0);
        assert_devices_agree(ct_cumsum(digits(shape, CT_I32), dim), 0);
        assert_devices_agree(ct_argsort(digits(shape, CT_F32), dim, dim), 0);
        assert_devices_agree(ct_logsumexp_dims(near_one(shape), CT_DIMS(dim), false), 1e-12);
        assert_devices_agree(slope_of(ct_cummin, digits(shape, CT_F64), dim), 1e-12);
        assert_devices_agree(slope_of(ct_log_softmax, near_one(shape), dim), 1e-12);
        assert_devices_agree(slope_of(ct_cumprod, near_one(shape), dim), 1e-9);
        assert_devices_agree(slope_of(prod_along, near_one(shape), dim), 1e-9);
    }
}

static ct_tensor added_rows(int64_t rows, int64_t width) {
    ct_tensor index = ct_randint(CT_DIMS(rows), 0, 50, CT_I64);
    return ct_index_add(ct_zeros(CT_DIMS(50, width), CT_F32), 0, index,
                        ct_rand(CT_DIMS(rows, width), CT_F32));
}

static ct_tensor looked_up_rows(void) {
    ct_tensor index = ct_randint(CT_DIMS(70000), 0, 300, CT_I64);
    return ct_index_select(digits(CT_DIMS(300, 3), CT_F16), 0, index);
}

static void indexing_gives_the_cpus_bits(void **state) {
    assert_devices_agree(added_rows(3000, 9), 0);
    assert_devices_agree(added_rows(3000, 1), 0);
    assert_devices_agree(looked_up_rows(), 0);
}

static void offsets_past_32_bits(void **state) {
    const int64_t step = 1LL << 31;
    ct_tensor spaced = ct_slice(ct_empty(CT_DIMS(2 * step + 8), CT_U8), 0, 7, CT_OPEN, step);
    ct_assert_ok(ct_assign(spaced, VECTOR(CT_U8, 5, 1, 9)));
    assert_same(ct_sort(ct_add(spaced, spaced), 0, false), VECTOR(CT_U8, 2, 10, 18));
    assert_same(ct_gather(spaced, 0, ct_argsort(spaced, 0, true)), VECTOR(CT_U8, 9, 5, 1));
    assert_true(ct_item(ct_sum(spaced)) == 15 && ct_item(ct_argmax(spaced, 0, false)) == 2);
    assert_true(ct_item(ct_matmul(spaced, spaced)) == 107);
}

static void counts_past_32_bits(void **state) {
    need_speed();
    const int64_t count = (1LL << 32) + 8;
    ct_tensor bytes = ct_zeros(CT_DIMS(count), CT_U8);
    ct_assert_ok(ct_assign(ct_select(bytes, 0, -1), ct_int(1)));
    assert_true(ct_item(ct_argmax(bytes, 0, false)) == 4294967303);
    ct_tensor shares = ct_softmax(ct_reshape(ct_cast(bytes, CT_BF16), CT_DIMS(-1, 8)), 1);
    assert_near(ct_select(shares, 0, -1), ct_softmax(VECTOR(CT_BF16, 0, 0, 0, 0, 0, 0, 0, 1), 0));
    ct_assert_close(ct_mean(ct_select(shares, 1, 0)), TENSOR(CT_BF16, CT_SCALAR, 0.125), 0, 0);
}

static ct_tensor product_of(ct_dims a, ct_dims b, ct_dtype dtype, Arrangement arrangement) {
    ct_tensor x = ct_variable(digits(a, dtype)), y = ct_variable(digits(b, dtype));
    ct_tensor product = ct_matmul(
        arrangement == REVERSED ? ct_slice(x, 0, CT_OPEN, CT_OPEN, -1) : arranged(x, arrangement), y);
    ct_assert_ok(ct_backward(ct_sum(ct_mul(product, digits(ct_shape(product), dtype)))));
    return ct_cat((ct_tensor[]){ct_flatten(product, 0, -1), ct_flatten(ct_grad(x), 0, -1),
                                ct_flatten(ct_grad(y), 0, -1)},
                  3, 0);
}

static void products_take_each_route(void **state) {
    for (ct_dtype dtype = CT_F16; dtype <= CT_F64; dtype++) {
        for (Arrangement arrangement = 0; arrangement < ARRANGEMENTS; arrangement++) {
            assert_devices_agree(product_of(CT_DIMS(3, 1, 8, 8), CT_DIMS(2, 8, 8), dtype, arrangement), 0);
            assert_devices_agree(product_of(CT_DIMS(3, 1, 3, 5), CT_DIMS(2, 5, 7), dtype, arrangement), 0);
            assert_devices_agree(product_of(CT_DIMS(4, 1, 6), CT_DIMS(6, 2), dtype, arrangement), 0);
        }
        assert_devices_agree(product_of(CT_DIMS(2, 3, 8200), CT_DIMS(8200, 2), dtype, ROW_MAJOR), 0);
    }
    assert_devices_agree(ct_linear(ct_ones(CT_DIMS(2, 9000), CT_F32), ct_ones(CT_DIMS(3, 9000), CT_F32),
                                   digits(CT_DIMS(3), CT_F32)),
                         0);
}

static ct_tensor trained(void) {
    Network net = network_new(16, 12, 20);
    for (int step = 0; step < 7; step++)
        assert_non_null(network_step(&net));
    return network_free(&net);
}

static void *train_on_thread(void *result) {
    *(ct_tensor *)result = ct_set_device(test_device()) ? NULL : ct_keep(trained());
    return NULL;
}

static void training_repeats_its_bits_and_follows_the_cpu(void **state) {
    assert_devices_agree(trained(), 1e-5);
    pthread_t threads[2];
    ct_tensor results[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, train_on_thread, &results[i]), 0);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_same(results[i], trained());
        ct_release(results[i]);
    }
}

/* More than one launch takes, in mixed dtypes and layouts, with an empty one among them. */
static ct_tensor updated_parameters(void) {
    enum { SLOTS = 50 };
    ct_adamw_slot slots[SLOTS];
    ct_tensor flat[SLOTS];
    for (int i = 0; i < SLOTS; i++) {
        ct_dims shape = CT_DIMS(i == 3 ? 0 : i, i == 7 ? 301 : 3);
        ct_tensor w = arranged(ct_rand(shape, i == 45 ? CT_BF16 : CT_F32), i == 47 ? SPACED : ROW_MAJOR);
        slots[i] = (ct_adamw_slot){w, arranged(ct_rand(shape, CT_F32), i == 48 ? TRANSPOSED : ROW_MAJOR),
                                   ct_zeros(shape, CT_F32), ct_zeros(shape, CT_F32),
                                   ct_full(CT_SCALAR, ct_int(i), CT_F64)};
    }
    ct_assert_ok(ct_adamw_update(slots, SLOTS, ct_adamw_defaults()));
    for (int i = 0; i < SLOTS; i++)
        flat[i] = ct_add(ct_flatten(slots[i].parameter, 0, -1), slots[i].steps);
    return ct_cat(flat, SLOTS, 0);
}

static void one_update_takes_many_parameters(void **state) {
    assert_devices_agree(updated_parameters(), 1e-7);
}

static void dlpack_shares_device_memory(void **state) {
    ct_tensor t = VECTOR(CT_F32, 1, 2, 3);
    DLManagedTensor *managed = ct_to_dlpack(t);
    assert_true(managed->dl_tensor.device.device_type == kDLCUDA && managed->dl_tensor.device.device_id == 0);
    ct_assert_ok(ct_assign(ct_from_dlpack(managed), ct_int(4)));
    assert_same(t, VECTOR(CT_F32, 4, 4, 4));
    float host[3];
    assert_fails(ct_wrap_on(test_device(), host, CT_DIMS(3), CT_F32, ct_wrap_defaults()), CT_ERR_DEVICE,
                 "not in the memory of cuda:0");
}

static void a_forked_child_keeps_the_cpu(void **state) {
    ct_tensor t = VECTOR(CT_F32, 1, 2);
    pid_t child = fork();
    if (child == 0) {
        bool refused = !ct_neg(t) && strstr(ct_error(), "child of a process");
        ct_release(t);
        _exit(!refused || ct_set_device(CT_CPU) || ct_item(ct_sum(VECTOR(CT_F32, 1, 2))) != 3);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_true(ct_item(ct_sum(t)) == 3);
}

TEST_MAIN(TEST(copies_cross_in_any_layout_and_carry_gradients), TEST(two_gpus_work_side_by_side),
          TEST(a_fault_stops_writes_until_it_is_reported), TEST(both_devices_draw_one_stream),
          TEST(few_long_lines), TEST(indexing_gives_the_cpus_bits), TEST(offsets_past_32_bits),
          TEST(counts_past_32_bits), TEST(products_take_each_route),
          TEST(training_repeats_its_bits_and_follows_the_cpu), TEST(one_update_takes_many_parameters),
          TEST(dlpack_shares_device_memory), TEST(a_forked_child_keeps_the_cpu))
