/* Numbers that a run records as it goes. */
#ifndef COTAN_METRICS_H
#define COTAN_METRICS_H

#include <cotan/error.h>

CT_BEGIN_API

typedef struct ct_metrics ct_metrics;

ct_metrics *ct_metrics_new(void); /* NULL on failure */
void ct_metrics_free(ct_metrics *metrics);

/* Names are UTF-8. Each name's steps must rise, and lie between 0 and 2^53. */
CT_MUST_USE ct_status ct_metrics_add(ct_metrics *metrics, const char *name, int64_t step, double value);

/* A row for each step and a column for each name, with empty cells where a name has no value. */
CT_MUST_USE ct_status ct_metrics_save_csv(const ct_metrics *metrics, const char *path);
/* A curve for each name that matches the pattern, such as "*loss". */
CT_MUST_USE ct_status ct_metrics_save_svg(const ct_metrics *metrics, const char *path, const char *pattern);

CT_END_API

#endif
