/* The one table through which every NVIDIA call goes. Each library is opened when it is first needed. */
#pragma once

#include "cuda/abi.h"

#include <stdbool.h>

typedef enum { DRIVER, NVRTC, CUBLAS, CUSOLVER, LIBRARIES } Library;

typedef struct {
#define NVIDIA_CALL(library, name, ...) unsigned (*name)(__VA_ARGS__);
#include "cuda/nvidia.def"
} Nvidia;

extern Nvidia nvidia;

/* Why the library cannot be used, or NULL once its part of the table is filled in. */
const char *nvidia_open(Library library);
/* The same, but false with the error set. */
bool nvidia_require(Library library);

bool nvidia_ran_out(Library library, unsigned status); /* of memory */
/* False, with the error set, unless status is success. */
bool nvidia_check(Library library, const char *call, unsigned status);
#define CHECKED(library, call, ...) nvidia_check(library, #call, nvidia.call(__VA_ARGS__))
