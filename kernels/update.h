/* The optimizers' arithmetic on one element. The includer provides INLINE, Element, and type-generic math. */
#pragma once

#include "kernels/update_step.h"

/* Under zero gradients the states decay into subnormals, which are slow, so they are flushed first. */
INLINE Element flushed(Element x) {
    return fabs(x) < (Element)(sizeof x == sizeof(float) ? 0x1p-125 : 0x1p-1021) ? 0 : x;
}

INLINE Element running(Element *state, double kept, double added, Element term) {
    return *state = flushed((Element)kept * *state + (Element)added * term);
}

/* Returns the new parameter, and updates the states that the rule has. */
INLINE Element updated(UpdateRule rule, const UpdateStep *step, Element w, Element g, Element *first,
                       Element *second, Element *third) {
    const Element epsilon = (Element)step->epsilon;
    if (step->decay != 0)
        g += (Element)step->decay * w;
    Element move = g;
    if (rule == RULE_MOMENTUM) {
        move = running(first, step->momentum, step->added[0], g);
        move = step->lookahead != 0 ? g + (Element)step->momentum * move : move;
    } else if (rule == RULE_ADAM) {
        move = running(first, step->kept[0], step->added[0], g) /
               (sqrt(running(second, step->kept[1], step->added[1], g * g)) + epsilon);
    } else if (rule == RULE_RMSPROP) {
        move = g / (sqrt(running(first, step->kept[1], step->added[1], g * g)) + epsilon);
    } else if (rule == RULE_FULL_RMSPROP) {
        Element square = running(first, step->kept[1], step->added[1], g * g);
        Element mean = running(second, step->kept[0], step->added[0], g);
        move = running(third, step->momentum, 1, g / (sqrt(square - mean * mean) + epsilon));
    }
    return (Element)step->shrink * w - (Element)step->step_size * move;
}
