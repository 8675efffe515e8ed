/* Optional assertions for cmocka suites. <cotan/cotan.h> does not include this; include <cmocka.h> first. */
#ifndef COTAN_CMOCKA_H
#define COTAN_CMOCKA_H

#include <cotan/cotan.h>
#include <string.h>

/* A status is CT_OK. It serves the ct_gradcheck functions too, whose message names the wrong element. */
#define ct_assert_ok(status) ct_assert_((status) == CT_OK, #status, NULL, __FILE__, __LINE__)

/* The shapes are the same, and the values close, as ct_allclose defines it. NaN matches NaN. */
#define ct_assert_close(actual, expected, relative, absolute) \
    ct_assert_close_(actual, expected, relative, absolute, #actual, __FILE__, __LINE__)

/* The function's gradient matches finite differences, up to this order. */
#define ct_assert_gradients(function, context, inputs, count, order) \
    ct_assert_gradients_(function, context, inputs, count, order, #function, __FILE__, __LINE__)

static inline void ct_assert_(bool holds, const char *subject, const char *reason, const char *file,
                              int line) {
    if (holds)
        return;
    print_error("%s:%d: %s: %s\n", file, line, subject, reason ? reason : ct_error());
    _fail(file, line);
}

static inline void ct_assert_close_(ct_tensor actual, ct_tensor expected, double relative, double absolute,
                                    const char *subject, const char *file, int line) {
    ct_dims shape = ct_shape(actual), wanted = ct_shape(expected);
    ct_assert_(shape.count >= 0 && wanted.count >= 0, subject, NULL, file, line);
    ct_assert_(shape.count == wanted.count && !memcmp(shape.at, wanted.at, sizeof shape.at), subject,
               "the shapes differ", file, line);
    ct_tolerance tolerance = {relative, absolute, true};
    ct_mismatch worst;
    ct_assert_(ct_allclose(actual, expected, tolerance, &worst), subject, worst.text, file, line);
}

static inline void ct_assert_gradients_(ct_function *function, void *context, const ct_tensor *inputs,
                                        int count, int order, const char *subject, const char *file,
                                        int line) {
    ct_gradcheck_options options = ct_gradcheck_defaults();
    options.order = order;
    ct_assert_(ct_gradcheck(function, context, inputs, count, options, NULL) == CT_OK, subject, NULL, file,
               line);
}

#endif
