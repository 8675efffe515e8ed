/* What only the stand-in can show: which calls the back end makes, and what it does when they fail. */
#include "../network.h"
#include "cuda/abi.h"
#include "stand_in/controls.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* Runs `attempt` with each of its calls failing in turn, and returns how many there were. */
static long fail_each_call(bool (*attempt)(void)) {
    StandIn *gpu = on_stand_in();
    for (long call = 1;; call++) {
        CT_SCOPED;
        gpu->calls_to_failure = call;
        bool ok = attempt(), failed = gpu->calls_to_failure == 0;
        gpu->calls_to_failure = 0;
        assert_int_equal(gpu->open_contexts, 0);
        if (!failed) {
            assert_true(ok);
            return call - 1;
        }
        if (ok)
            fail_msg("the failure of %s went unreported", gpu->failed_call);
        assert_error(CT_ERR_DEVICE, "injected failure");
    }
}

static bool start_second_gpu(void) {
    return ct_set_device(CT_CUDA(1)) == CT_OK;
}

/* Each try has a variant and sizes of its own to compile and allocate. */
static bool compile_and_run(void) {
    static int tries;
    ct_dtype from = CT_BOOL + tries % CT_F64, to = CT_BOOL + tries / CT_F64;
    static const uint64_t zeros[64 * 200];
    tries++;
    return ct_cast(ct_from_data(zeros, CT_DIMS((int64_t)64 * tries), from), to == from ? CT_F64 : to) &&
           ct_synchronize(CT_CUDA(1)) == CT_OK;
}

static bool multiply_and_sort(void) {
    ct_tensor x = ct_ones(CT_DIMS(2, 1, 4, 4), CT_F32);
    return !isnan(ct_item(ct_sum(ct_sort(ct_matmul(x, ct_transpose(x, 0, 1)), -1, false))));
}

static void every_failing_call_is_reported(void **state) {
    assert_true(fail_each_call(start_second_gpu) > 8);
    assert_true(fail_each_call(compile_and_run) > 15);
    assert_true(fail_each_call(multiply_and_sort) > 15);
}

static void a_failure_to_compile_changes_no_parameter(void **state) {
    ct_adamw_slot slots[2];
    for (int i = 0; i < 2; i++) {
        ct_tensor ones = ct_ones(CT_DIMS(3), i ? CT_F64 : CT_F32);
        slots[i] = (ct_adamw_slot){ones, ct_clone(ones), ct_zeros_like(ones), ct_zeros_like(ones),
                                   ct_zeros(CT_SCALAR, CT_F64)};
    }
    ct_assert_ok(ct_adamw_update(slots, 1, ct_adamw_defaults()));
    on_stand_in()->calls_to_failure = 4;
    assert_refuses(ct_adamw_update(slots, 2, ct_adamw_defaults()), CT_ERR_DEVICE,
                   "adamw on cuda:0: nvrtcCompileProgram failed");
    assert_true(ct_item(slots[0].steps) == 1);
}

static void a_steady_step_neither_waits_nor_allocates(void **state) {
    Network net = network_new(16, 12, 20);
    for (int step = 0; step < 4; step++)
        ct_release(network_step(&net));
    StandIn *gpu = on_stand_in(), before = *gpu;
    for (int step = 0; step < 6; step++)
        ct_release(network_step(&net));
    assert_true(gpu->launches > before.launches);
    assert_true(gpu->waits == before.waits && gpu->uploads == before.uploads &&
                gpu->downloads == before.downloads);
    assert_true(gpu->allocations == before.allocations && gpu->compilations == before.compilations);
    network_free(&net);
}

static void the_cache_is_emptied_before_memory_runs_out(void **state) {
    enum { MIB = 1 << 20 };
    StandIn *gpu = on_stand_in();
    ct_assert_ok(ct_trim_memory(test_device()));
    size_t withheld = gpu->free_bytes[0] - (size_t)10 * MIB;
    gpu->free_bytes[0] -= withheld;
    ct_release(ct_empty(CT_DIMS((int64_t)6 * MIB), CT_U8));
    assert_int_equal(ct_memory_of(test_device()).cached_bytes, 6 * MIB);
    assert_non_null(ct_empty(CT_DIMS((int64_t)7 * MIB), CT_U8));
    assert_int_equal(ct_memory_of(test_device()).cached_bytes, 0);
    assert_fails(ct_empty(CT_DIMS((int64_t)4 * MIB), CT_U8), CT_ERR_MEMORY,
                 "cannot allocate 4194304 bytes; cuda:0 has");
    assert_true(ct_item(ct_sum(ct_ones(CT_DIMS(5), CT_F32))) == 5);
    gpu->free_bytes[0] += withheld;
}

static void products_ask_for_the_right_arithmetic(void **state) {
    const StandIn *gpu = on_stand_in();
    ct_tensor x = ct_ones(CT_DIMS(8, 8), CT_F32), half = ct_cast(x, CT_BF16);
    assert_true(ct_matmul(x, x) && gpu->last_compute_type == NV_CUBLAS_COMPUTE_32F);
    assert_false(ct_set_tf32(true));
    assert_true(ct_matmul(x, x) && gpu->last_compute_type == NV_CUBLAS_COMPUTE_32F_FAST_TF32);
    assert_true(ct_matmul(half, half) && gpu->last_input_type == NV_CUDA_R_16BF &&
                gpu->last_compute_type == NV_CUBLAS_COMPUTE_32F);
    assert_true(ct_set_tf32(false));
}

static void strided_and_broadcast_batches_are_not_copied(void **state) {
    const StandIn *gpu = on_stand_in();
    ct_tensor a = ct_transpose(ct_ones(CT_DIMS(8, 5, 16), CT_F32), 0, 1),
              b = ct_ones(CT_DIMS(3, 1, 4, 16), CT_F32);
    StandIn before = *gpu;
    assert_non_null(ct_matmul(a, ct_transpose(ct_select(b, 0, 0), -1, -2)));
    assert_true(gpu->products == before.products + 1 && gpu->launches == before.launches);
    /* Its one launch lists the addresses. */
    assert_non_null(ct_matmul(a, ct_transpose(b, -1, -2)));
    assert_true(gpu->products == before.products + 2 && gpu->launches == before.launches + 1);
}

/* How many kernels a new process has to compile for one op. */
static int compilations_of_a_new_process(void) {
    char command[64];
    snprintf(command, sizeof command, "/proc/%d/exe count", (int)getpid());
    return WEXITSTATUS(system(command)); /* NOLINT(cert-env33-c) */
}

static void kernels_are_cached_on_disk(void **state) {
    assert_int_equal(setenv("XDG_CACHE_HOME", scratch_path("cache"), 1), 0);
    assert_int_equal(compilations_of_a_new_process(), 1);
    assert_int_equal(compilations_of_a_new_process(), 0);

    glob_t entries;
    struct stat status;
    assert_true(glob(scratch_path("cache/cotan/*"), 0, NULL, &entries) == 0 && entries.gl_pathc == 1);
    assert_int_equal(stat(entries.gl_pathv[0], &status), 0);
    assert_int_equal(truncate(entries.gl_pathv[0], status.st_size - 3), 0);
    assert_int_equal(compilations_of_a_new_process(), 1);
    FILE *entry = fopen(entries.gl_pathv[0], "r+");
    assert_true(fseek(entry, status.st_size / 2, SEEK_SET) == 0 && fputs("damage", entry) >= 0 &&
                fclose(entry) == 0);
    globfree(&entries);
    assert_int_equal(compilations_of_a_new_process(), 1);
    assert_int_equal(compilations_of_a_new_process(), 0);

    assert_int_equal(chmod(scratch_path("cache/cotan"), 0777), 0);
    assert_int_equal(compilations_of_a_new_process(), 1);
}

int main(int argc, char **argv) {
    if (argc > 1)
        return ct_set_device(test_device()) || ct_item(ct_ones(CT_SCALAR, CT_F32)) != 1
                   ? 99
                   : (int)on_stand_in()->compilations;
    const struct CMUnitTest tests[] = {
        TEST(every_failing_call_is_reported),
        TEST(a_failure_to_compile_changes_no_parameter),
        TEST(a_steady_step_neither_waits_nor_allocates),
        TEST(the_cache_is_emptied_before_memory_runs_out),
        TEST(products_ask_for_the_right_arithmetic),
        TEST(strided_and_broadcast_batches_are_not_copied),
        TEST(kernels_are_cached_on_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
