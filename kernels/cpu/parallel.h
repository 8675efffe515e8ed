/* The CPU back end's threads. */
#pragma once

#include <cotan/error.h>

/* Runs on any thread, so it must not set the error. scratch belongs to it alone while it runs. */
typedef void Task(void *job, int64_t index, void *scratch);

/* Runs tasks 0 to count - 1, each once. Each thread starts on its own run of them, so consecutive ops give a
 * thread the same part of the data. It fails only if there is no memory for the scratch. */
ct_status parallel_for(int64_t count, size_t scratch_bytes, Task *task, void *job);

/* The elements of cheap work that are worth a task of their own. */
enum { GRAIN = 16384 };
