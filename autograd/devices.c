#include "autograd/devices.h"

#include "kernels/cpu/cpu.h"
#include "tensor/error.h"
#include "tensor/thread.h"

#include <cotan/device.h>

static Usage meta_usage;
static const Backend meta_backend = {.device = CT_META, .name = "meta", .slot = 1, .usage = &meta_usage};

const Backend *backend_for(const char *op, ct_device device) {
    if (device == CT_CPU)
        return &cpu_backend;
    if (device == CT_META)
        return &meta_backend;
    if (device >= CT_CUDA0)
        return FAIL_NULL(CT_ERR_DEVICE, "%s: cuda:%d is not available: this build has no CUDA back end", op,
                         (int)(device - CT_CUDA0));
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

ct_memory ct_memory_of(ct_device device) {
    const Backend *backend = backend_for("memory_of", device);
    if (!backend)
        return (ct_memory){0};
    return (ct_memory){backend->usage->live_bytes, backend->usage->peak_bytes,
                       holds_data(backend) ? backend->cached_bytes() : 0, live_tensors_on(backend)};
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
        backend->trim();
    return CT_OK;
}
