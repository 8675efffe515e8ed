/* A search along a line for the strong Wolfe conditions: algorithms 3.5 and 3.6 of Nocedal and Wright's
 * "Numerical Optimization", with cubic interpolation. */
#pragma once

#include <stdbool.h>

typedef struct {
    double step, value, slope; /* the value is infinite where the function is not defined */
} LinePoint;

/* Fills in the value and the slope at point->step. False on failure. */
typedef bool LineFunction(LinePoint *point, void *context);

/* Sets *found, which is the start if no step gains anything, and otherwise the last point evaluated. */
bool search_line(LineFunction *evaluate, void *context, LinePoint start, double first_step, LinePoint *found);
