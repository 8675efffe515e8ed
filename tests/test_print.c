/* The expected text is what NumPy's print gives. */
#include "support.h"

static void assert_prints(ct_tensor t, const char *expected) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    ct_assert_ok(ct_print(out, t));
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}

static void floats_line_up(void **state) {
    assert_prints(TENSOR(CT_F32, CT_DIMS(2, 2), 0.1, -2, 30.25, NAN), "[[ 0.1  -2.  ]\n [30.25   nan]]\n");
    assert_prints(VECTOR(CT_F64, 1.0 / 3, 1), "[0.33333333 1.        ]\n");
    assert_prints(VECTOR(CT_F64, 1e-5, -250, INFINITY), "[ 1.0e-05 -2.5e+02      inf]\n");
    assert_prints(VECTOR(CT_F16, 0.1, 2), "[0.1 2. ]\n");
}

static void other_dtypes_and_ranks(void **state) {
    assert_prints(ct_float(2), "2.0\n");
    assert_prints(ct_float(1e20), "1e+20\n");
    assert_prints(ct_cast(ct_int(-1), CT_U64), "18446744073709551615\n");
    assert_prints(VECTOR(CT_BOOL, 1, 0), "[ True False]\n");
    assert_prints(TENSOR(CT_I8, CT_DIMS(2, 1, 2), 1, -2, 3, 4), "[[[ 1 -2]]\n\n [[ 3  4]]]\n");
    assert_prints(ct_zeros(CT_DIMS(0, 3), CT_F32), "[]\n");
    assert_prints(ct_to(ct_zeros(CT_DIMS(2, 3), CT_F32), CT_META), "<meta f32 [2,3]>\n");
}

static void long_rows_wrap_and_large_tensors_show_their_edges(void **state) {
    assert_prints(ct_arange(0, 26, 1, CT_I32),
                  "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]\n");
    assert_prints(ct_expand(ct_arange(0, 7, 1, CT_I32), CT_DIMS(1LL << 40, 7)),
                  "[[0 1 2 ... 4 5 6]\n [0 1 2 ... 4 5 6]\n [0 1 2 ... 4 5 6]\n ...\n"
                  " [0 1 2 ... 4 5 6]\n [0 1 2 ... 4 5 6]\n [0 1 2 ... 4 5 6]]\n");
}

TEST_MAIN(TEST(floats_line_up), TEST(other_dtypes_and_ranks),
          TEST(long_rows_wrap_and_large_tensors_show_their_edges))
