/* The words that the shared formulas are written in, for one value to a thread. */
#pragma once

#include "cuda/kernels/packet.cuh"

typedef Value Element;
#define load_some(from, count) (*(from))
#define store_some(to, value, count) (*(to) = (value))

typedef bool Mask;
#define K(fraction) ((Value)(fraction))
#define constant(x) ((Value)(x))
#define where(condition, a, b) ((condition) ? (Value)(a) : (Value)(b))
#define any(condition) (condition)
#define nan_lanes(x) is_nan(x)

#include "kernels/formulas.h"
