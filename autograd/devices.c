#include "autograd/devices.h"

#include "cuda/cuda.h"
#include "kernels/cpu/cpu.h"
#include "tensor/error.h"
#include "tensor/thread.h"

#include <cotan/device.h>
#include <stdio.h>
#include <string.h>

static Usage meta_usage;
static const Backend meta_backend = {.device = CT_META, .name = "meta", .slot = 1, .usage = &meta_usage};

const Backend *backend_for(const char *op, ct_device device) {
    if (device == CT_CPU)
        return &cpu_backend;
    if (device == CT_META)
        return &meta_backend;
    if (device >= CT_CUDA0)
        return cuda_backend(op, (int)(device - CT_CUDA0));
    /* Like NULL for a tensor, it keeps the message of the failure that it comes from. */
    if (device == CT_NO_DEVICE && ct_error_code() != CT_OK)
        return NULL;
    return FAIL_NULL(CT_ERR_DEVICE, "%s: %d is not a device", op, (int)device);
}

const Backend *host_backend(void) {
    return &cpu_backend;
}

const Backend *current_backend(void) {
    return this_thread.backend ? this_thread.backend : &cpu_backend;
}

ct_status ct_set_device(ct_device device) {
    const Backend *backend = backend_for("set_device", device);
    if (!backend)
        return ct_error_code();
    this_thread.backend = backend;
    return CT_OK;
}

ct_device ct_current_device(void) {
    return current_backend()->device;
}

ct_status ct_synchronize(ct_device device) {
    const Backend *backend = backend_for("synchronize", device);
    if (!backend)
        return ct_error_code();
    return backend->remote ? backend->remote->wait("synchronize", backend) : CT_OK;
}

ct_device ct_device_named(const char *name) {
    if (name && (strcmp(name, cpu_backend.name) == 0 || strcmp(name, meta_backend.name) == 0))
        return name[0] == 'c' ? CT_CPU : CT_META;
    for (int index = 0; name && index < MOST_GPUS; index++) {
        char full[sizeof "cuda:-2147483648"];
        snprintf(full, sizeof full, "cuda:%d", index);
        if (strcmp(name, full) == 0 || strcmp(name, "cuda") == 0)
            return CT_CUDA(index);
    }
    ct_set_error(CT_ERR_DEVICE,
                 "no device is called \"%.100s\"; the names are cpu, meta, cuda, and cuda:0 to cuda:%d",
                 name ? name : "", MOST_GPUS - 1);
    return CT_NO_DEVICE;
}

ct_memory ct_memory_of(ct_device device) {
    const Backend *backend = backend_for("memory_of", device);
    if (!backend)
        return (ct_memory){0};
    return (ct_memory){backend->usage->live_bytes, backend->usage->peak_bytes,
                       holds_data(backend) ? pool_cached_bytes(backend->pool) : 0, live_tensors_on(backend)};
}

ct_status ct_reset_peak_memory(ct_device device) {
    const Backend *backend = backend_for("reset_peak_memory", device);
    if (!backend)
        return ct_error_code();
    backend->usage->peak_bytes = backend->usage->live_bytes;
    return CT_OK;
}

ct_status ct_trim_memory(ct_device device) {
    const Backend *backend = backend_for("trim_memory", device);
    if (!backend)
        return ct_error_code();
    if (holds_data(backend))
        pool_trim(backend->pool);
    return CT_OK;
}
