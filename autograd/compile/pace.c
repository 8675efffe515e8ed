#include "autograd/compile/pace.h"

#include <math.h>

#define SHORT_SECONDS 1e-3
/* Waking a thread takes much of a window, so only its last calls are samples. */
#define WINDOW_SECONDS 2e-3

/* In windows. The time alone changes far less than that with threads. */
enum { LONGEST_WAIT_ALONE = 32, LONGEST_WAIT_TOGETHER = 512 };

static double median(const double *samples, int count) {
    for (int i = 0;; i++) {
        int below = 0, above = 0;
        for (int j = 0; j < count; j++) {
            below += samples[j] < samples[i];
            above += samples[i] < samples[j];
        }
        if (below <= count / 2 && above <= count / 2)
            return samples[i];
    }
}

static void choose(Pace *pace) {
    const bool way = pace->is_alone, was_trial = pace->is_trial;
    const bool is_short = pace->seconds[false] < SHORT_SECONDS;
    const bool loses = is_short ? pace->seconds[!way] < pace->seconds[way] : way;
    /* Trials grow rarer while they keep losing, and the more so the more they lose. */
    if (was_trial && loses) {
        const double longest = way ? LONGEST_WAIT_TOGETHER : LONGEST_WAIT_ALONE;
        const double ratio = pace->seconds[way] / pace->seconds[!way];
        pace->windows_to_wait = pace->wait =
            (int)(fmin(4.0 * pace->wait, longest) * fmin(fmax(ratio - 1, 1), 64));
    } else if (was_trial || loses) {
        pace->windows_to_wait = pace->wait = 1;
    }
    pace->is_trial = !loses && is_short && pace->windows_to_wait-- == 0;
    pace->is_alone ^= loses || pace->is_trial;
}

void pace_note(Pace *pace, double seconds) {
    pace->samples[pace->calls++ % PACE_SAMPLES] = seconds;
    /* One thread has nobody to wake, so few calls tell its time. */
    if ((pace->elapsed += seconds) < WINDOW_SECONDS || (!pace->is_alone && pace->calls < PACE_SAMPLES))
        return;
    pace->seconds[pace->is_alone] =
        median(pace->samples, pace->calls < PACE_SAMPLES ? pace->calls : PACE_SAMPLES);
    pace->calls = 0, pace->elapsed = 0;
    choose(pace);
}
