/* The CUDA back end. */
#pragma once

#include "tensor/backend.h"

/* Starts the device if need be. NULL on failure, with an error that names op and gives the reason. */
const Backend *cuda_backend(const char *op, int index);
