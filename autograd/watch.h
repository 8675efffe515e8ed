/* The debug mode, which finds the op that first makes a NaN or an infinity. */
#pragma once

#include "autograd/walk.h"

/* These are false, with the error set, if the op made one. */
bool watch_forward(const Call *call, Tensor *result);
/* `before` is oddities_at(step) from before its rule ran. */
bool watch_backward(const Walk *walk, const Step *step, unsigned before);
unsigned oddities_at(const Step *step);
