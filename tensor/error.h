#pragma once

#include <cotan/error.h>

/* Gives the failure of a user's function a message, if it left none. */
ct_status callback_status(ct_status status, const char *op, const char *what);

/* Short spellings of ct_set_error for functions that return a status or a pointer. */
#define FAIL(code, ...) (ct_set_error(code, __VA_ARGS__), code)
#define FAIL_NULL(code, ...) (ct_set_error(code, __VA_ARGS__), NULL)
#define FAIL_FALSE(code, ...) (ct_set_error(code, __VA_ARGS__), false)

/* For work whose failure is no error: at the end of the block, the thread's error is again what it was. */
#define KEEPS_ERROR __attribute__((cleanup(restore_error), unused)) SavedError saved_error = set_error_aside()
typedef struct {
    ct_status code;
    char *message;
} SavedError;
SavedError set_error_aside(void);
void restore_error(const SavedError *saved);

void error_thread_exit(void);
