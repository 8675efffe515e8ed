#include "autograd/profile.h"

#include "tensor/error.h"
#include "tensor/tensor.h"

#include <cotan/profile.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_EVENTS = 1 << 20 };

struct Profile {
    ct_profile shown;
    int64_t room;
    double start;
    pthread_mutex_t mutex;
};

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void add_event(Profile *profile, const ct_profile_event *event) {
    ct_profile *shown = &profile->shown;
    pthread_mutex_lock(&profile->mutex);
    if (shown->count == profile->room && profile->room < MOST_EVENTS) {
        const int64_t room = max64(2 * profile->room, 1024);
        ct_profile_event *events = realloc(shown->events, (size_t)room * sizeof *events);
        if (events)
            shown->events = events, profile->room = room;
    }
    if (shown->count < profile->room)
        shown->events[shown->count++] = *event;
    else
        shown->dropped++;
    pthread_mutex_unlock(&profile->mutex);
}

ct_status run_timed(Profile *profile, const Backend *backend, Kernel kernel, const Launch *launch) {
    thread_enroll();
    ct_profile_event event = {.shape = shape_of(launch->out ? launch->out : launch->in[0]),
                              .thread = (int)this_thread.id};
    snprintf(event.name, sizeof event.name, "%s", launch->name);
    event.start = seconds_now() - profile->start;
    const ct_status status = backend->run(backend, kernel, launch);
    if (backend->remote)
        backend->remote->drain(backend);
    event.duration = seconds_now() - profile->start - event.start;
    add_event(profile, &event);
    return status;
}

ct_status ct_profile_start(void) {
    if (this_thread.profile)
        return FAIL(CT_ERR_ARGUMENT,
                    "profile_start: this thread has a profile running; end it with ct_profile_stop");
    if (!(this_thread.profile = malloc(sizeof(Profile))))
        return FAIL(CT_ERR_MEMORY, "profile_start: out of memory");
    *this_thread.profile = (Profile){.start = seconds_now(), .mutex = PTHREAD_MUTEX_INITIALIZER};
    return CT_OK;
}

ct_profile *ct_profile_stop(void) {
    Profile *profile = this_thread.profile;
    if (!profile)
        return FAIL_NULL(CT_ERR_ARGUMENT, "profile_stop: this thread has no profile running");
    this_thread.profile = NULL;
    profile->shown.duration = seconds_now() - profile->start;
    return &profile->shown;
}

void ct_profile_free(ct_profile *profile) {
    if (profile)
        free(profile->events);
    free(profile);
}
