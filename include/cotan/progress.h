/* A progress bar for training loops. */
#ifndef COTAN_PROGRESS_H
#define COTAN_PROGRESS_H

#include <cotan/base.h>
#include <stdio.h>

CT_BEGIN_API

typedef struct {
    FILE *terminal; /* NULL when the bar is not shown */
    const char *label;
    int64_t total;
    double started, drawn;
} ct_progress;

/* Shows nothing unless out is a terminal. label must outlive the bar. */
ct_progress ct_progress_start(FILE *out, const char *label, int64_t total);
/* Redraws, at most ten times a second, with the loss, the rate and the time left. */
void ct_progress_update(ct_progress *progress, int64_t done, double loss);
void ct_progress_finish(ct_progress *progress); /* erases the bar */

CT_END_API

#endif
