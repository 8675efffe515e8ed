#include "support.h"

#include <dlpack/dlpack.h>

static void every_dtype_goes_out_and_back_without_a_copy(void **state) {
    for (ct_dtype dtype = CT_BOOL; dtype <= CT_F64; dtype++) {
        ct_scope scope = ct_scope_open();
        ct_tensor t = arranged(TENSOR(dtype, CT_DIMS(2, 3), 0, 1, 1, 1, 0, 0), TRANSPOSED);
        void *data = ct_device_data(t);
        DLManagedTensor *managed = ct_to_dlpack(t);
        ct_scope_close(scope);
        assert_true(managed->dl_tensor.data == data && managed->dl_tensor.strides[1] == 2);
        assert_int_equal(managed->dl_tensor.dtype.bits, 8 * ct_dtype_size(dtype));
        t = ct_from_dlpack(managed);
        assert_ptr_equal(ct_device_data(t), data);
        assert_same(t, TENSOR(dtype, CT_DIMS(2, 3), 0, 1, 1, 1, 0, 0));
    }
}

static void count_deletion(DLManagedTensor *managed) {
    ++*(int *)managed->manager_ctx;
}

static void the_deleter_runs_once_and_only_after_success(void **state) {
    need_cpu();
    int32_t values[] = {9, 1, 2};
    int deletions = 0;
    DLManagedTensor managed = {
        {values, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, (int64_t[]){2}, NULL, sizeof *values},
        &deletions,
        count_deletion};
    ct_tensor t = ct_from_dlpack(&managed);
    assert_same(t, VECTOR(CT_I32, 1, 2));
    assert_int_equal(deletions, 0);
    ct_release(t);
    assert_int_equal(deletions, 1);

    managed.dl_tensor.dtype.code = kDLComplex;
    assert_fails(ct_from_dlpack(&managed), CT_ERR_DTYPE, "no dtype of code 5");
    managed.dl_tensor.device.device_type = kDLOpenCL;
    assert_fails(ct_from_dlpack(&managed), CT_ERR_DEVICE, "not the CPU");
    assert_int_equal(deletions, 1);
}

TEST_MAIN(TEST(every_dtype_goes_out_and_back_without_a_copy),
          TEST(the_deleter_runs_once_and_only_after_success))
