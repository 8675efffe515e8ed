/* Simple charts, as SVG files. */
#ifndef COTAN_PLOT_H
#define COTAN_PLOT_H

#include <cotan/error.h>

CT_BEGIN_API

/* Points that are not finite leave a gap. */
typedef struct {
    const char *name;
    const double *x, *y;
    int64_t count;
    bool dots; /* instead of a line */
} ct_series;

/* The labels may be NULL. Saving is atomic. */
CT_MUST_USE ct_status ct_save_plot(const char *path, const ct_series *series, int count, const char *x_label,
                                   const char *y_label);

CT_END_API

#endif
