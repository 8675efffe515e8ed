#include "autograd/compile/pace.h"

#include "tensor/layout.h"

#define SHORT_SECONDS 1e-3
/* Waking a thread takes much of a window, so only its last calls are samples. */
#define WINDOW_SECONDS 2e-3

/* In windows. The time alone changes far less than that with threads. */
enum { LONGEST_WAIT_ALONE = 32, LONGEST_WAIT_TOGETHER = 512 };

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
    const bool way = pace->is_alone;
    const bool is_short = pace->seconds[false] < SHORT_SECONDS;
    const bool loses = is_short ? pace->seconds[!way] < pace->seconds[way] : way;
    /* Trials grow rarer while they keep losing. */
    if (pace->is_trial || loses)
        pace->windows_to_wait = pace->wait =
            pace->is_trial && loses
                ? (int)min64(4 * (int64_t)pace->wait, way ? LONGEST_WAIT_TOGETHER : LONGEST_WAIT_ALONE)
                : 1;
    pace->is_trial = !loses && is_short && pace->windows_to_wait-- == 0;
    pace->is_alone ^= loses || pace->is_trial;
}

void pace_note(Pace *pace, double seconds) {
    pace->samples[pace->calls++ % PACE_SAMPLES] = seconds;
    if ((pace->elapsed += seconds) < WINDOW_SECONDS || pace->calls < PACE_SAMPLES)
        return;
    pace->seconds[pace->is_alone] = median(pace->samples);
    pace->calls = 0, pace->elapsed = 0;
    choose(pace);
}
