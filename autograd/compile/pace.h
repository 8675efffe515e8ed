/* Whether a short step gains from threads depends on where the system has put them: between cores with no
 * common cache, its data takes longer to hand over than to compute. So a recording tries both ways from time
 * to time. They give the same bits. */
#pragma once

#include <stdbool.h>

enum { PACE_SAMPLES = 7 };

typedef struct {
    bool is_alone; /* the calling thread does all the work */
    bool is_trial;
    int wait, windows_to_wait; /* before the next trial */
    int calls;                 /* in this window */
    double elapsed, samples[PACE_SAMPLES];
    double seconds[2]; /* of a call, when each way was last taken */
} Pace;

/* Takes the time of a call, and chooses the way of the next. */
void pace_note(Pace *pace, double seconds);
