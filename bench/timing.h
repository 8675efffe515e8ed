/* Timing, by the same method as the peers' script. */
#pragma once

double seconds_now(void);

/* The median over several rounds of the mean time of a step. Exits with cotan's message if a step fails. */
double median_microseconds(void (*step)(void *context), void *context, double seconds_per_round);
/* The time of a step on the first context over that on the second, as the median of short turns. */
double median_ratio(void (*step)(void *context), void *first, void *second);
