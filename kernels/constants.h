/* Numbers and subexpressions for pointwise.def. They expand into the text of its formulas. */
#pragma once

#define PI K(3.141592653589793)
#define LN_2 K(0.6931471805599453)
#define LN_10 K(2.302585092994046)
#define TWO_OVER_ROOT_PI K(1.1283791670955126)
#define ONE_OVER_ROOT_2 K(0.7071067811865476)
#define ONE_OVER_ROOT_2PI K(0.3989422804014327)

#define NORMAL_CDF(x) ((1 + erf((x)*ONE_OVER_ROOT_2)) / 2)

/* (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its precision in the negative tail. */
#define GELU_LINEAR K(1.5957691216057308)
#define GELU_CUBIC K(0.07135481627260025)
#define GELU_GATE(x) sigmoid((x) * (GELU_LINEAR + GELU_CUBIC * (x) * (x)))

/* The derivative of x * gate, where gate is sigmoid(u) and `rise` is x times the derivative of u. */
#define GATED_SLOPE(gate, rise) ((gate) * (1 + (rise) * (1 - (gate))))
