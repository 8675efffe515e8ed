#include "kernels/cpu/loops/variant.h"

#include <float.h>
#include <tgmath.h>

/* Under zero gradients the moments decay into subnormals, which are slow, so they are flushed first. */
INLINE Element flushed(Element x) {
    return fabs(x) < (Element)(sizeof x == sizeof(float) ? 2 * (double)FLT_MIN : 2 * DBL_MIN) ? 0 : x;
}

void PER_TYPE(adam)(void *parameter, const void *gradient, void *first, void *second, int64_t count,
                    const AdamStep *step) {
    Element *restrict w = parameter, *restrict m = first, *restrict v = second;
    const Element *restrict g = gradient;
    Element beta1 = (Element)step->beta1, rest1 = (Element)(1 - step->beta1);
    Element beta2 = (Element)step->beta2, rest2 = (Element)(1 - step->beta2);
    Element decay = (Element)step->decay_factor, size = (Element)step->step_size,
            epsilon = (Element)step->epsilon;
    for (int64_t i = 0; i < count; i++) {
        Element mean = flushed(beta1 * m[i] + rest1 * g[i]),
                square = flushed(beta2 * v[i] + rest2 * g[i] * g[i]);
        m[i] = mean;
        v[i] = square;
        w[i] = decay * w[i] - size * (mean / (sqrt(square) + epsilon));
    }
}
