/* Ops on f16 and bf16, against the same ops in f32 with one rounding at the end. */
#include "support.h"

enum { MOST_INPUTS = 3 };

static const ct_dtype halves[] = {CT_F16, CT_BF16};

typedef ct_tensor Function(const ct_tensor *in);

static void assert_rounds_once(Function *function, const ct_dims *shapes, int count, ct_dtype dtype) {
    CT_SCOPED;
    ct_tensor in[2][MOST_INPUTS], found[2][1 + MOST_INPUTS];
    for (int i = 0; i < count; i++) {
        in[0][i] = ct_variable(ct_cast(ct_randn(shapes[i], CT_F32), dtype));
        in[1][i] = ct_variable(ct_cast(in[0][i], CT_F32));
    }
    found[0][0] = function(in[0]), found[1][0] = function(in[1]);
    ct_tensor weights = ct_cast(ct_randn(ct_shape(found[0][0]), CT_F32), dtype);
    const bool was_enabled = ct_set_grad_enabled(false);
    for (int wide = 0; wide < 2; wide++)
        ct_assert_ok(ct_vjp(found[wide][0], ct_cast(weights, wide ? CT_F32 : dtype), in[wide], count,
                            found[wide] + 1));
    for (int i = 0; i <= count; i++)
        assert_same(found[0][i], ct_cast(found[1][i], dtype));
    ct_set_grad_enabled(was_enabled);
}

static void check_everywhere(Function *function, const ct_dims *shapes, int count) {
    for (int set = 0; use_instruction_set(&set); set++)
        for (int i = 0; i < LENGTH(halves); i++)
            assert_rounds_once(function, shapes, count, halves[i]);
}

static ct_tensor product(const ct_tensor *in) {
    return ct_mul(in[0], in[1]);
}

static ct_tensor leaky(const ct_tensor *in) {
    return ct_leaky_relu(in[0], ct_float(0.1));
}

static ct_tensor huber(const ct_tensor *in) {
    return ct_huber_loss(in[0], ct_transpose(in[1], 0, 1), 0.7, CT_REDUCE_NONE);
}

static void pointwise_ops(void **state) {
    check_everywhere(product, (ct_dims[]){CT_DIMS(37, 131), CT_DIMS(37, 131)}, 2);
    check_everywhere(leaky, &CT_DIMS(5003), 1);
    check_everywhere(huber, (ct_dims[]){CT_DIMS(70, 131), CT_DIMS(131, 70)}, 2);
}

static ct_tensor layer_norm(const ct_tensor *in) {
    return ct_layer_norm(in[0], ct_shape(in[1]), in[1], in[2], 1e-5);
}

static ct_tensor batch_norm(const ct_tensor *in) {
    ct_batch_norm_options options = ct_batch_norm_defaults();
    options.weight = in[1], options.bias = in[2];
    return ct_batch_norm(in[0], options);
}

static void norms(void **state) {
    for (int64_t width = 24; width < 400; width += 277) {
        const ct_dims shapes[] = {CT_DIMS(75, width), CT_DIMS(width), CT_DIMS(width)};
        check_everywhere(layer_norm, shapes, 3);
        check_everywhere(batch_norm, shapes, 3);
    }
}

static ct_tensor embedding(const ct_tensor *in) {
    ct_tensor squares = ct_square(ct_arange(0, 60, 1, CT_I64));
    return ct_embedding(ct_remainder(squares, ct_int(11)), in[0], CT_NO_PADDING);
}

static void an_embedding_with_repeated_rows(void **state) {
    check_everywhere(embedding, &CT_DIMS(13, 1100), 1);
}

static void casts_that_transpose(void **state) {
    ct_tensor x = ct_cast(ct_cast(ct_randn(CT_DIMS(77, 150), CT_F32), CT_BF16), CT_F32);
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int narrows = 0; narrows < 2; narrows++) {
            ct_tensor to = ct_zeros(ct_shape(x), narrows ? CT_BF16 : CT_F32);
            ct_assert_ok(ct_assign(to, arranged(narrows ? x : ct_cast(x, CT_BF16), TRANSPOSED)));
            assert_same(ct_cast(to, CT_F32), x);
        }
    }
}

static void a_loss_does_not_round_an_integer_first(void **state) {
    assert_same(ct_l1_loss(VECTOR(CT_I32, 257), VECTOR(CT_BF16, 256), CT_REDUCE_NONE), VECTOR(CT_BF16, 1));
}

TEST_MAIN(TEST(a_loss_does_not_round_an_integer_first), TEST(pointwise_ops), TEST(norms),
          TEST(an_embedding_with_repeated_rows), TEST(casts_that_transpose))
