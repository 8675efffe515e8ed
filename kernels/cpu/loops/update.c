#include "kernels/cpu/loops/variant.h"

#include <tgmath.h>

#include "kernels/update.h"

INLINE void update(UpdateRule rule, UpdateStep step, Element *restrict w, const Element *restrict g,
                   Element *restrict first, Element *restrict second, Element *restrict third,
                   int64_t count) {
    for (int64_t i = 0; i < count; i++)
        w[i] = updated(rule, &step, w[i], g[i], first + i, second + i, third + i);
}

#define CASE(rule) \
    case rule: update(rule, *step, arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], count); break;

void PER_TYPE(update)(void *const *arrays, int64_t count, UpdateRule rule, const UpdateStep *step) {
    switch (rule) {
        CASE(RULE_PLAIN)
        CASE(RULE_MOMENTUM)
        CASE(RULE_ADAM)
        CASE(RULE_RMSPROP)
        CASE(RULE_FULL_RMSPROP)
    }
}
