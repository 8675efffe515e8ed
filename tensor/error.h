/* Short spellings of ct_set_error for functions that return a status or a pointer. */
#pragma once

#include <cotan/error.h>

#define FAIL(code, ...) (ct_set_error(code, __VA_ARGS__), code)
#define FAIL_NULL(code, ...) (ct_set_error(code, __VA_ARGS__), NULL)
#define FAIL_FALSE(code, ...) (ct_set_error(code, __VA_ARGS__), false)

void error_thread_exit(void);
