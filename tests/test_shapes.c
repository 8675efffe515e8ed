#include "support.h"

#include <sys/mman.h>

static ct_tensor count_to(int64_t end) {
    return ct_arange(0, end, 1, CT_I64);
}

static void the_meta_device_gives_the_cpus_errors(void **state) {
    for (ct_device device = CT_CPU; device <= CT_META; device++) {
        ct_assert_ok(ct_set_device(device));
        ct_tensor x = ct_ones(CT_DIMS(2, 3), CT_F32);
        assert_int_equal(ct_dtype_of(ct_cast(x, CT_I8)), CT_I8);
        assert_fails(ct_reshape(x, CT_DIMS(4, 2)), CT_ERR_SHAPE, "6 elements, the shape [4,2]");
        assert_fails(ct_cat((ct_tensor[]){x, ct_ones(CT_DIMS(2, 4), CT_F32)}, 2, 0), CT_ERR_SHAPE,
                     "tensor 1 is [2,4]");
        assert_fails(ct_gather(x, 0, x), CT_ERR_DTYPE, "indices must be integers");
        assert_fails(ct_max_dims(ct_ones(CT_DIMS(2, 0), CT_F32), CT_DIMS(1), false), CT_ERR_SHAPE, "empty");
    }
    assert_shape(ct_exp(ct_zeros(CT_DIMS(1LL << 45), CT_F64)), CT_DIMS(1LL << 45));
}

static void empty_tensors_of_one_shape_are_equal(void **state) {
    assert_true(ct_equal(ct_zeros(CT_DIMS(0, 3), CT_F32), ct_ones(CT_DIMS(0, 3), CT_F32)));
    assert_false(ct_equal(ct_zeros(CT_DIMS(0, 3), CT_F32), ct_zeros(CT_DIMS(3, 0), CT_F32)));
    assert_false(ct_equal(ct_float(NAN), ct_float(NAN)));
}

static void reducing_over_listed_dims(void **state) {
    ct_tensor four = TENSOR(CT_F32, CT_SCALAR, 4), x = ct_reshape(count_to(12), CT_DIMS(2, 3, 2));
    assert_same(ct_sum_dims(four, CT_DIMS(0), false), four);
    assert_same(ct_sum_dims(four, CT_DIMS(-1), true), four);
    assert_fails(ct_sum_dims(four, CT_DIMS(1), false), CT_ERR_SHAPE, "out of range");
    assert_same(ct_sum_dims(x, CT_SCALAR, false), x);
    assert_same(ct_sum_dims(x, CT_DIMS(2, 0), false), I64S(14, 22, 30));
    assert_same(ct_prod_dims(x, CT_DIMS(0, 2), false), I64S(0, 432, 2200));
    assert_near(ct_logsumexp_dims(x, CT_DIMS(0, -1), true),
                ct_log(ct_sum_dims(ct_exp(x), CT_DIMS(0, 2), true)));
}

static ct_tensor reductions_over_outer_dims(const ct_tensor *in, void *context) {
    ct_dims dims = CT_DIMS(0, 2);
    ct_tensor results[] = {ct_prod_dims(in[0], dims, false), ct_logsumexp_dims(in[0], dims, false),
                           ct_max_dims(in[0], dims, false), ct_std_dims(in[0], dims, 1, false),
                           ct_mean_dims(in[0], dims, false)};
    return ct_stack(results, LENGTH(results), 0);
}

static void gradients_over_several_dims(void **state) {
    ct_tensor x = ct_randn(CT_DIMS(2, 3, 2, 2), CT_F64);
    ct_assert_gradients(reductions_over_outer_dims, NULL, &x, 1, 2);
}

static void slices_follow_python(void **state) {
    ct_tensor x = count_to(5);
    assert_same(ct_slice(x, 0, 3, CT_OPEN, -2), I64S(3, 1));
    assert_same(ct_slice(x, 0, -100, 100, 3), I64S(0, 3));
    assert_same(ct_slice(x, 0, 100, -100, -4), I64S(4, 0));
    assert_same(ct_slice(x, 0, -2, INT64_MAX, INT64_MAX), I64S(3));
    assert_shape(ct_slice(x, 0, 3, 1, 1), CT_DIMS(0));
    assert_same(ct_slice_assign(x, 0, CT_OPEN, 0, -2, VECTOR(CT_U8, 8, 9)), I64S(0, 1, 9, 3, 8));
    assert_same(x, count_to(5));
    assert_same(ct_unfold(count_to(7), 0, 3, 2), ct_reshape(I64S(0, 1, 2, 2, 3, 4, 4, 5, 6), CT_DIMS(3, 3)));
}

static void chunks_and_splits(void **state) {
    ct_tensor parts[6];
    assert_int_equal(ct_chunk(count_to(10), 4, 0, parts), 4);
    assert_same(parts[2], I64S(6, 7, 8));
    assert_same(parts[3], I64S(9));
    assert_int_equal(ct_chunk(count_to(6), 4, 0, parts), 3);
    assert_int_equal(ct_split(count_to(10), 4, 0, parts, 6), 3);
    assert_int_equal(ct_split(count_to(10), 1, 0, parts, 6), -1);
    assert_error(CT_ERR_ARGUMENT, "at most 6 parts");
}

static void views_share_storage_and_copies_do_not(void **state) {
    ct_tensor x = ct_reshape(count_to(24), CT_DIMS(2, 3, 4)), moved = ct_permute(x, CT_DIMS(2, 0, 1));
    assert_ptr_equal(ct_device_data(ct_reshape(moved, CT_DIMS(2, 2, -1))), ct_device_data(x));
    assert_ptr_not_equal(ct_device_data(ct_reshape(moved, CT_DIMS(8, 3))), ct_device_data(x));
    assert_same(ct_reshape(moved, CT_DIMS(2, 2, 6)), ct_reshape(ct_contiguous(moved), CT_DIMS(2, 2, 6)));
    const ct_tensor copies[] = {ct_clone(x), ct_flip(x, CT_SCALAR), ct_repeat(x, CT_DIMS(1, 1, 1)),
                                ct_cat(&x, 1, 0), ct_pad(x, CT_DIMS(0), CT_DIMS(0), ct_pad_defaults())};
    ct_assert_ok(ct_assign(ct_diagonal(x, 0, 1, 2), ct_int(-1)));
    assert_true(ct_item(ct_sum(ct_lt(x, ct_int(0)))) == 6);
    for (int i = 0; i < LENGTH(copies); i++)
        assert_same(ct_flatten(copies[i], 0, -1), count_to(24));
}

static void padding_and_tiling_several_dims(void **state) {
    ct_tensor x = TENSOR(CT_I32, CT_DIMS(2, 2), 1, 2, 3, 4);
    assert_same(ct_pad(x, CT_DIMS(1, -1), CT_DIMS(0, 1), (ct_pad_options){CT_PAD_CONSTANT, ct_int(9)}),
                TENSOR(CT_I32, CT_DIMS(3, 2), 9, 9, 2, 9, 4, 9));
    assert_same(ct_pad(x, CT_DIMS(0, 1), CT_DIMS(1, 0), (ct_pad_options){CT_PAD_REFLECT, CT_NONE}),
                TENSOR(CT_I32, CT_DIMS(3, 3), 2, 1, 2, 4, 3, 4, 2, 1, 2));
    assert_same(ct_repeat(I64S(1, 2), CT_DIMS(2, 2)),
                ct_reshape(I64S(1, 2, 1, 2, 1, 2, 1, 2), CT_DIMS(2, 4)));
    ct_dims twos = CT_DIMS(2, 2, 2, 2, 2, 2, 2, 2);
    assert_int_equal(ct_numel(ct_repeat(ct_ones(twos, CT_U8), twos)), 1 << 16);
}

static void an_index_may_be_smaller_or_longer_than_its_tensor(void **state) {
    ct_tensor x = ct_reshape(count_to(6), CT_DIMS(2, 3)), index = TENSOR(CT_U8, CT_DIMS(1, 4), 2, 0, 2, 1);
    assert_same(ct_gather(x, 1, index), ct_cast(index, CT_I64));
    assert_same(ct_scatter_add(x, 1, index, ct_ones(CT_DIMS(3, 5), CT_I8)),
                ct_reshape(I64S(1, 2, 4, 3, 4, 5), CT_DIMS(2, 3)));
    assert_fails(ct_gather(x, 0, index), CT_ERR_SHAPE, "does not fit");
    ct_tensor rows = ct_randperm(70000);
    assert_same(ct_index_select(ct_expand(ct_unsqueeze(count_to(70000), 1), CT_DIMS(70000, 3)), 0, rows),
                ct_expand(ct_unsqueeze(rows, 1), CT_DIMS(70000, 3)));
}

static void long_lines_sort(void **state) {
    ct_tensor order = ct_randperm(100003), positions;
    for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
        ct_tensor values = ct_cast(ct_sub(order, ct_int(50000)), dtype);
        assert_same(ct_sort(values, 0, false), ct_arange(-50000, 50003, 1, dtype));
        assert_same(ct_topk(values, 1000, 0, true, &positions), ct_arange(50002, 49002, -1, dtype));
        assert_same(ct_gather(order, 0, positions), ct_arange(100002, 99002, -1, CT_I64));
    }
    assert_fails(ct_topk(order, 100004, 0, true, &positions), CT_ERR_SHAPE, "cannot take 100004");
}

/* The pages stay unbacked, since only the last one is written. */
static void positions_past_32_bits(void **state) {
    need_cpu();
    const int64_t count = (1LL << 32) + 8;
    uint8_t *bytes =
        mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(bytes != MAP_FAILED);
    madvise(bytes, count, MADV_HUGEPAGE);
    bytes[count - 1] = 1;
    assert_true(ct_item(ct_argmax(ct_wrap(bytes, CT_DIMS(count), CT_U8, ct_wrap_defaults()), 0, false)) ==
                4294967303);
    munmap(bytes, count);
}

static void triangles_of_wide_matrices(void **state) {
    ct_tensor x = ct_variable(ct_randn(CT_DIMS(2, 45, 70), CT_F32));
    ct_tensor offsets = ct_sub(ct_arange(0, 70, 1, CT_I64), ct_unsqueeze(ct_arange(0, 45, 1, CT_I64), 1));
    const int64_t diagonals[] = {INT64_MIN, -45, -44, -3, 0, 1, 68, 69, INT64_MAX};
    for (int i = 0; i < 2 * LENGTH(diagonals); i++) {
        CT_SCOPED;
        ct_tensor kept = (i % 2 ? ct_le : ct_ge)(offsets, ct_int(diagonals[i / 2]));
        for (int order = 0; order <= ARRANGEMENTS; order++) {
            ct_tensor given = order < ARRANGEMENTS ? arranged(x, (Arrangement)order)
                                                   : ct_transpose(ct_contiguous(ct_transpose(x, 1, 2)), 1, 2);
            ct_tensor y = (i % 2 ? ct_tril : ct_triu)(given, diagonals[i / 2]), gradient;
            assert_same(y, ct_where(kept, x, ct_int(0)));
            ct_assert_ok(ct_vjp(y, given, &x, 1, &gradient));
            assert_same(gradient, y);
        }
    }
}

static void topk_is_the_start_of_a_stable_sort(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int64_t distinct = 1; distinct < 10000; distinct *= 7) {
            CT_SCOPED;
            ct_tensor whole = ct_randint(CT_DIMS(3, 333), 0, distinct, CT_I64), positions;
            ct_tensor x = distinct % 4 == 1 ? ct_cast(whole, CT_U64) : ct_sqrt(ct_sub(whole, ct_int(1)));
            for (int64_t k = 1; k < 100; k = 2 * k + 1) {
                for (int largest = 0; largest < 2; largest++) {
                    assert_non_null(ct_topk(x, k, 1, largest, &positions));
                    assert_same(positions, ct_narrow(ct_argsort(x, 1, largest), 1, 0, k));
                }
            }
        }
    }
}

static void a_scatter_keeps_the_order_of_its_input(void **state) {
    ct_tensor index = ct_transpose(ct_randint(CT_DIMS(4, 3), 0, 3, CT_I64), 0, 1),
              x = ct_randn(CT_DIMS(3, 4), CT_F32);
    ct_tensor sums = ct_scatter_add(x, 0, index, x);
    assert_int_equal(ct_strides(sums).at[1], 1);
    assert_same(sums, ct_scatter_add(x, 0, ct_contiguous(index), x));
}

static void a_large_gather_reads_data_in_any_order(void **state) {
    ct_tensor x = ct_variable(ct_cast(ct_randint(CT_DIMS(9, 70, 60), 0, 99, CT_I64), CT_F64));
    for (int dim = 0; dim < 3; dim++) {
        CT_SCOPED;
        ct_tensor index = ct_randint(CT_DIMS(8, 69, 50), 0, 9, CT_I64), grads[2];
        ct_tensor found[] = {ct_gather(x, dim, index), ct_gather(arranged(x, TRANSPOSED), dim, index)};
        for (int i = 0; i < 2; i++)
            ct_assert_ok(ct_vjp(found[i], ct_detach(found[0]), &x, 1, &grads[i]));
        assert_same(found[1], found[0]), assert_same(grads[1], grads[0]);
    }
}

TEST_MAIN(TEST(a_large_gather_reads_data_in_any_order), TEST(a_scatter_keeps_the_order_of_its_input),
          TEST(triangles_of_wide_matrices), TEST(topk_is_the_start_of_a_stable_sort),
          TEST(the_meta_device_gives_the_cpus_errors), TEST(empty_tensors_of_one_shape_are_equal),
          TEST(reducing_over_listed_dims), TEST(gradients_over_several_dims), TEST(slices_follow_python),
          TEST(chunks_and_splits), TEST(views_share_storage_and_copies_do_not),
          TEST(padding_and_tiling_several_dims), TEST(an_index_may_be_smaller_or_longer_than_its_tensor),
          TEST(long_lines_sort), TEST(positions_past_32_bits))
