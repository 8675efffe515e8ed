#include "support.h"

static ct_tensor zeros(ct_dims shape) {
    return ct_zeros(shape, CT_F32);
}

static void a_nested_failure_keeps_its_root_cause(void **state) {
    ct_tensor loss = ct_mean(ct_relu(ct_matmul(zeros(CT_DIMS(64, 4)), zeros(CT_DIMS(3, 1)))));
    assert_int_equal(ct_backward(loss), CT_ERR_SHAPE);
    assert_true(isnan(ct_item(loss)) && ct_shape(loss).count == -1 && ct_size(loss, 0) == CT_NO_SIZE);
    assert_true(ct_dtype_of(loss) == CT_NO_DTYPE && ct_device_of(loss) == CT_NO_DEVICE);
    assert_non_null(ct_float(1));
    assert_string_equal(ct_error(), "matmul: [64,4] x [3,1]: inner sizes 4 and 3 differ");
    ct_error_clear();
    assert_string_equal(ct_error(), "");
    assert_fails(ct_exp(NULL), CT_ERR_ARGUMENT, "exp: got a NULL tensor");
}

static void shapes_are_checked(void **state) {
    assert_fails(ct_add(zeros(CT_DIMS(2, 3)), zeros(CT_DIMS(4))), CT_ERR_SHAPE,
                 "add: shapes [2,3] and [4] do not broadcast");
    assert_fails(zeros(CT_DIMS(2, -3)), CT_ERR_SHAPE, "negative size");
    assert_fails(zeros((ct_dims){.count = 9}), CT_ERR_SHAPE, "9 dims");
    assert_fails(ct_unsqueeze(zeros(CT_DIMS(1, 1, 1, 1, 1, 1, 1, 1)), 0), CT_ERR_SHAPE, "9 dims");
    assert_fails(ct_sum_dims(zeros(CT_DIMS(2, 3)), CT_DIMS(1, -1), false), CT_ERR_SHAPE, "dim 1 twice");
    assert_fails(ct_softmax(zeros(CT_DIMS(2, 3)), 2), CT_ERR_SHAPE, "dim 2 is out of range -2 to 1");
    assert_fails(ct_cross_entropy(zeros(CT_DIMS(2, 3)), I64S(0, 1, 2)), CT_ERR_SHAPE,
                 "the logits are [2,3] and the targets [3]");
    float out[4];
    assert_refuses(ct_read(zeros(CT_DIMS(2, 3)), out, 4, CT_F32), CT_ERR_SHAPE, "6 elements, not 4");
    assert_true(isnan(ct_item(zeros(CT_DIMS(2)))));
    assert_error(CT_ERR_SHAPE, "not one element");
}

static void oversized_shapes_are_refused(void **state) {
    assert_fails(zeros(CT_DIMS(1LL << 40, 1LL << 40)), CT_ERR_MEMORY, "overflows");
    assert_fails(zeros(CT_DIMS(0, INT64_MAX, INT64_MAX)), CT_ERR_MEMORY, "overflows");
    assert_fails(zeros(CT_DIMS(1LL << 45)), CT_ERR_MEMORY, "zeros: f32 [35184372088832]: out of memory");
    assert_fails(ct_expand(ct_float(1), CT_DIMS(INT64_MAX, 2)), CT_ERR_MEMORY, "overflows");
    assert_fails(ct_arange(INT64_MIN, INT64_MAX, 1, CT_I64), CT_ERR_MEMORY, "overflows");
    assert_fails(ct_repeat(zeros(CT_DIMS(4)), CT_DIMS(INT64_MAX)), CT_ERR_MEMORY, "overflows");
}

static void dtypes_and_devices_are_checked(void **state) {
    assert_fails(ct_zeros(CT_DIMS(2), (ct_dtype)CT_CPU), CT_ERR_DTYPE, "64 is not a dtype");
    assert_fails(ct_to(zeros(CT_DIMS(2)), (ct_device)CT_F32), CT_ERR_DEVICE, "12 is not a device");
    assert_refuses(ct_set_device(CT_CUDA(99)), CT_ERR_DEVICE, "cuda:99 is not available");
    if (ct_cuda_count() == 0)
        assert_refuses(ct_set_device(CT_CUDA(0)), CT_ERR_DEVICE,
                       "cuda:0 is not available: the NVIDIA driver cannot");
    assert_true(ct_device_named("cuda") == CT_CUDA(0) && ct_device_named("cuda:12") == CT_CUDA(12));
    assert_refuses(ct_set_device(ct_device_named("cuda:")), CT_ERR_DEVICE, "no device is called \"cuda:\"");
    assert_fails(ct_variable(I64S(1)), CT_ERR_DTYPE, "only float tensors");
    assert_fails(ct_where(zeros(CT_DIMS(2)), ct_int(1), ct_int(2)), CT_ERR_DTYPE, "must be bool");
    ct_tensor dry = ct_to(zeros(CT_DIMS(1)), CT_META);
    assert_fails(ct_add(dry, zeros(CT_DIMS(1))), CT_ERR_DEVICE,
                 test_device() == CT_CPU ? "meta and cpu" : "meta and cuda");
    assert_fails(ct_to(dry, CT_CPU), CT_ERR_DEVICE, "has no data");
    assert_fails(ct_data(dry), CT_ERR_DEVICE, "has no data");
    assert_true(isnan(ct_item(dry)));
    assert_error(CT_ERR_DEVICE, "has no data");
}

static void indices_are_checked(void **state) {
    ct_tensor x = zeros(CT_DIMS(3));
    assert_faults(ct_gather(x, 0, I64S(0, 3)), CT_ERR_INDEX,
                  "gather: index 3 is out of range for a dim of size 3");
    assert_faults(ct_index_select(x, 0, VECTOR(CT_I8, -1)), CT_ERR_INDEX, "index_select: index -1");
    assert_faults(ct_scatter(x, 0, I64S(7), ct_int(1)), CT_ERR_INDEX, "scatter: index 7");
    assert_faults(ct_one_hot(I64S(4), 4, CT_F32), CT_ERR_INDEX, "one_hot: index 4");
    assert_faults(ct_cross_entropy(zeros(CT_DIMS(1, 3)), I64S(3)), CT_ERR_INDEX, "cross_entropy: index 3");
    assert_fails(ct_select(x, 0, 3), CT_ERR_INDEX, "select");
    assert_fails(ct_narrow(x, 0, 2, 2), CT_ERR_INDEX, "narrow");
    assert_fails(ct_slice(x, 0, 0, 1, 0), CT_ERR_ARGUMENT, "step is 0");
}

static void settings_are_checked(void **state) {
    need_cpu();
    assert_refuses(ct_set_threads(0), CT_ERR_ARGUMENT, "between 1 and");
    assert_refuses(ct_set_instruction_set("mmx"), CT_ERR_ARGUMENT, "\"mmx\"");
    assert_refuses(ct_set_blis_context("vax"), CT_ERR_ARGUMENT, "\"vax\"");
    const char *fastest = NULL;
    for (int set = 0; use_instruction_set(&set); set++)
        assert_string_equal(fastest = ct_cpu_kernels_in_use().instruction_set, ct_instruction_set_name(set));
    assert_string_equal(ct_cpu_kernels_in_use().instruction_set, fastest);
    if (fastest && strcmp(fastest, "baseline") != 0)
        assert_string_not_equal(ct_cpu_kernels_in_use().blis_context, "generic");
}

TEST_MAIN(TEST(a_nested_failure_keeps_its_root_cause), TEST(shapes_are_checked),
          TEST(oversized_shapes_are_refused), TEST(dtypes_and_devices_are_checked), TEST(indices_are_checked),
          TEST(settings_are_checked))
