/* The back ends by device. */
#pragma once

#include "tensor/backend.h"

/* NULL on failure, with an error that names op. */
const Backend *backend_for(const char *op, ct_device device);
const Backend *host_backend(void);
const Backend *current_backend(void);
