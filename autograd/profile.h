/* Running a kernel, and timing it if there is a profile. */
#pragma once

#include "tensor/backend.h"

typedef struct Profile Profile;

double seconds_now(void);

/* Any thread may add to a profile. */
ct_status run_timed(Profile *profile, const Backend *backend, Kernel kernel, const Launch *launch);

static inline ct_status run_kernel(Profile *profile, const Backend *backend, Kernel kernel,
                                   const Launch *launch) {
    return profile ? run_timed(profile, backend, kernel, launch) : backend->run(backend, kernel, launch);
}
