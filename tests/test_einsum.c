#include "support.h"

#define EINSUM(equation, ...) \
    ct_einsum(equation, (ct_tensor[]){__VA_ARGS__}, LENGTH(((ct_tensor[]){__VA_ARGS__})))

static ct_tensor numbers(ct_dims shape) {
    return ct_randint(shape, -9, 10, CT_F64);
}

static void one_operand(void **state) {
    ct_tensor square = numbers(CT_DIMS(3, 3)), cube = numbers(CT_DIMS(2, 3, 2));
    assert_same(EINSUM("ii", square), ct_sum(ct_diagonal(square, 0, 0, 1)));
    assert_same(EINSUM("iji->ij", cube), ct_transpose(ct_diagonal(cube, 0, 0, 2), 0, 1));
    assert_same(EINSUM("ba", square), ct_transpose(square, 0, 1));
    assert_same(EINSUM(" a ... -> ... ", cube), ct_sum_dims(cube, CT_DIMS(0), false));
    assert_same(EINSUM("", ct_sum(cube)), ct_sum(cube));
}

static void two_operands(void **state) {
    ct_tensor a = numbers(CT_DIMS(4, 2, 3)), b = numbers(CT_DIMS(4, 3, 5)), v = numbers(CT_DIMS(3));
    assert_same(EINSUM("bij,bjk->bik", a, b), ct_matmul(a, b));
    assert_same(EINSUM("bij,bjk->ki", a, b),
                ct_transpose(ct_sum_dims(ct_matmul(a, b), CT_DIMS(0), false), 0, 1));
    assert_same(EINSUM("...ij,...jk", ct_unsqueeze(a, 1), b), ct_matmul(ct_unsqueeze(a, 1), b));
    assert_same(EINSUM("i,j", v, v), ct_mul(ct_unsqueeze(v, 1), v));
    assert_same(EINSUM("i,i", v, ct_ones(CT_DIMS(1), CT_F64)), ct_sum(v));
    assert_same(EINSUM("i,i", VECTOR(CT_U8, 200, 3), VECTOR(CT_U8, 200, 5)),
                TENSOR(CT_U16, CT_SCALAR, 40015));
    assert_same(EINSUM("ij,jk", numbers(CT_DIMS(2, 0)), numbers(CT_DIMS(0, 2))),
                ct_zeros(CT_DIMS(2, 2), CT_F64));
}

static void small_results_are_made_first(void **state) {
    ct_tensor tall = numbers(CT_DIMS(2000, 2)), wide = numbers(CT_DIMS(2, 2000)), v = numbers(CT_DIMS(2000));
    ct_tensor expected = ct_matmul(tall, ct_matmul(wide, v));
    size_t before = ct_memory_of(test_device()).live_bytes;
    ct_reset_peak_memory(test_device());
    ct_tensor result = EINSUM("ij,jk,k->i", tall, wide, v);
    assert_in_range(ct_memory_of(test_device()).peak_bytes - before, 1, sizeof(double[3000]));
    assert_same(result, expected);
}

static ct_tensor tangle(const ct_tensor *in, void *context) {
    return ct_einsum("kii,nkj,jm->mn", in, 3);
}

static void gradients(void **state) {
    ct_tensor in[] = {ct_randn(CT_DIMS(2, 3, 3), CT_F64), ct_randn(CT_DIMS(4, 2, 2), CT_F64),
                      ct_randn(CT_DIMS(2, 3), CT_F64)};
    ct_assert_gradients(tangle, NULL, in, 3, 2);
}

static void bad_equations_are_explained(void **state) {
    ct_tensor m = numbers(CT_DIMS(2, 3));
    assert_fails(EINSUM("ij,jk", m, m), CT_ERR_SHAPE, "dim 0 of operand 1, [2,3], does not match the size 3");
    assert_fails(EINSUM("ii", m), CT_ERR_SHAPE, "does not match");
    assert_fails(EINSUM("ijk", m), CT_ERR_SHAPE, "its term has 3 letters");
    assert_fails(EINSUM("ij,jk", m), CT_ERR_ARGUMENT, "one term for each");
    assert_fails(EINSUM("ij", m, m), CT_ERR_ARGUMENT, "one term for each");
    assert_fails(EINSUM("i2", m), CT_ERR_ARGUMENT, "character 2");
    assert_fails(EINSUM("......", m), CT_ERR_ARGUMENT, "character 4");
    assert_fails(EINSUM("ij->k", m), CT_ERR_ARGUMENT, "'k'");
    assert_fails(EINSUM("ij->ii", m), CT_ERR_ARGUMENT, "repeated");
    assert_fails(EINSUM("ij->i->j", m), CT_ERR_ARGUMENT, "out of place");
    assert_fails(EINSUM("ab,cd,ef,gh,ij", m, m, m, m, m), CT_ERR_SHAPE, "more than 8 dims");
}

TEST_MAIN(TEST(one_operand), TEST(two_operands), TEST(small_results_are_made_first), TEST(gradients),
          TEST(bad_equations_are_explained))
