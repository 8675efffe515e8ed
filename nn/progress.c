#include <cotan/progress.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define SECONDS_BETWEEN_DRAWS 0.1

enum { BAR_WIDTH = 20, LINE_BYTES = 256 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

ct_progress ct_progress_start(FILE *out, const char *label, int64_t total) {
    bool shown = out && total > 0 && isatty(fileno(out));
    return (ct_progress){shown ? out : NULL, label ? label : "", total, now(), 0};
}

/* A line that wrapped could not be erased. */
static int usable_columns(FILE *terminal) {
    struct winsize size;
    return ioctl(fileno(terminal), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : LINE_BYTES;
}

void ct_progress_update(ct_progress *progress, int64_t done, double loss) {
    if (!progress || !progress->terminal || now() - progress->drawn < SECONDS_BETWEEN_DRAWS)
        return;
    progress->drawn = now();
    double fraction = fmin(1, fmax(0, (double)done / (double)progress->total)),
           elapsed = progress->drawn - progress->started;
    char bar[BAR_WIDTH + 1] = {0}, line[LINE_BYTES];
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', (size_t)(fraction * BAR_WIDTH));
    snprintf(line, sizeof line, "%s [%s] %" PRId64 "/%" PRId64 "  loss %.4f  %.0f/s  %.0f s left",
             progress->label, bar, done, progress->total, loss, (double)done / elapsed,
             fraction > 0 ? elapsed * (1 - fraction) / fraction : 0);
    fprintf(progress->terminal, ERASE_LINE "%.*s", usable_columns(progress->terminal), line);
    fflush(progress->terminal);
}

void ct_progress_finish(ct_progress *progress) {
    if (!progress || !progress->terminal)
        return;
    fputs(ERASE_LINE, progress->terminal);
    fflush(progress->terminal);
}
