/* Comparing whole tensors. These read values, so they give false, with the error set, on CT_META. */
#ifndef COTAN_COMPARE_H
#define COTAN_COMPARE_H

#include <cotan/types.h>

CT_BEGIN_API

/* Whether the shapes are the same and all the values equal. Dtypes may differ. */
bool ct_equal(ct_tensor a, ct_tensor b);

/* actual is close to expected if |actual - expected| <= absolute + relative * |expected|. */
typedef struct {
    double relative, absolute; /* 1e-5 and 1e-8 */
    bool equal_nan;            /* false */
} ct_tolerance;
ct_tolerance ct_tolerance_defaults(void);

typedef struct {
    int64_t count; /* of elements that are not close; -1 on failure */
    /* The element that is furthest beyond its tolerance, or comes nearest to it. */
    ct_dims index;
    double actual, expected;
    char text[320]; /* all of that as a sentence, or the error */
} ct_mismatch;

/* The two broadcast. Fills *worst unless that is NULL. */
bool ct_allclose(ct_tensor actual, ct_tensor expected, ct_tolerance tolerance, ct_mismatch *worst);

CT_END_API

#endif
