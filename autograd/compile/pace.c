#include "autograd/compile/pace.h"

#include "tensor/layout.h"

#define SHORT_SECONDS 200e-6
/* Waking a thread takes much of a window, so only its last calls are samples. */
#define WINDOW_SECONDS 2e-3

enum { LONGEST_WAIT = 32 };

static double median(const double *samples) {
    for (int i = 0;; i++) {
        int below = 0, above = 0;
        for (int j = 0; j < PACE_SAMPLES; j++)
            below += samples[j]<samples[i], above += samples[j]> samples[i];
        if (below <= PACE_SAMPLES / 2 && above <= PACE_SAMPLES / 2)
            return samples[i];
    }
}

static void choose(Pace *pace) {
    const bool way = pace->takes_turns;
    const bool is_short = pace->seconds[false] < SHORT_SECONDS;
    const bool loses = is_short ? pace->seconds[!way] < pace->seconds[way] : way;
    /* Trials grow rarer while they keep losing. */
    if (pace->is_trial || loses)
        pace->windows_to_wait = pace->wait =
            pace->is_trial && loses ? (int)min64(2 * pace->wait, LONGEST_WAIT) : 1;
    pace->is_trial = !loses && is_short && pace->windows_to_wait-- == 0;
    pace->takes_turns ^= loses || pace->is_trial;
}

void pace_note(Pace *pace, double seconds) {
    pace->samples[pace->calls++ % PACE_SAMPLES] = seconds;
    if ((pace->elapsed += seconds) < WINDOW_SECONDS || pace->calls < PACE_SAMPLES)
        return;
    pace->seconds[pace->takes_turns] = median(pace->samples);
    pace->calls = 0, pace->elapsed = 0;
    choose(pace);
}
