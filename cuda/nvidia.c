#include "cuda/nvidia.h"

#include "tensor/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_CUDA = 12, REASON_BYTES = 400 };

Nvidia nvidia;

static struct {
    const char *title, *stem, *describer;
    const char *(*describe)(unsigned status);
    char reason[REASON_BYTES];
} libraries[LIBRARIES] = {
    {"the NVIDIA driver", "libcuda"},
    {"NVRTC", "libnvrtc", "nvrtcGetErrorString"},
    {"cuBLAS", "libcublas", "cublasGetStatusString"},
    {"cuSOLVER", "libcusolver"},
};

static int driver_major;
static bool lost_in_fork;

static bool refuse(Library library, const char *what, const char *detail) {
    snprintf(libraries[library].reason, REASON_BYTES, "%s %s: %s", libraries[library].title, what, detail);
    return false;
}

static bool find(Library library, void *handle, const char *name, void *slot) {
    void *function = dlsym(handle, name);
    memcpy(slot, &function, sizeof function);
    return function || refuse(library, "is too old, and lacks a function", name);
}

/* Takes the newest of these major versions. */
static bool load(Library library, int newest, int oldest) {
    void *handle = NULL;
    for (int major = newest; !handle && major >= oldest; major--) {
        char file[32];
        snprintf(file, sizeof file, "%s.so.%d", libraries[library].stem, major);
        if (!(handle = dlopen(file, RTLD_NOW | RTLD_LOCAL)) && major == newest)
            refuse(library, "cannot be loaded", dlerror());
    }
    if (!handle)
        return false;
    libraries[library].reason[0] = '\0';
    static const struct {
        Library library;
        const char *name;
        void *slot;
    } calls[] = {
#define NVIDIA_CALL(library, name, ...) {library, #name, &nvidia.name},
#include "cuda/nvidia.def"
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (calls[i].library == library && !find(library, handle, calls[i].name, calls[i].slot))
            return false;
    return !libraries[library].describer ||
           find(library, handle, libraries[library].describer, &libraries[library].describe);
}

static const char *describe_driver_status(unsigned status) {
    const char *text = NULL;
    return nvidia.cuGetErrorString(status, &text) == 0 ? text : "an unknown error";
}

static void note_fork(void) {
    lost_in_fork = true;
}

static void open_driver(void) {
    if (!load(DRIVER, 1, 1))
        return;
    libraries[DRIVER].describe = describe_driver_status;
    int version = 0;
    unsigned status = nvidia.cuInit(0);
    if (status || (status = nvidia.cuDriverGetVersion(&version)))
        refuse(DRIVER, "cannot start", describe_driver_status(status));
    else if ((driver_major = version / 1000) < OLDEST_CUDA)
        refuse(DRIVER, "is too old", "cotan needs one for CUDA 12 or later");
    else
        pthread_atfork(NULL, NULL, note_fork);
}

/* A driver runs what toolkits up to its own major version make. */
static void open_nvrtc(void) {
    load(NVRTC, driver_major, OLDEST_CUDA);
}

static void open_cublas(void) {
    load(CUBLAS, driver_major, OLDEST_CUDA);
}

/* Its own version is one behind its toolkit's. */
static void open_cusolver(void) {
    load(CUSOLVER, driver_major - 1, OLDEST_CUDA - 1);
}

const char *nvidia_open(Library library) {
    static pthread_once_t once[LIBRARIES] = {PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT,
                                             PTHREAD_ONCE_INIT};
    static void (*const openers[LIBRARIES])(void) = {open_driver, open_nvrtc, open_cublas, open_cusolver};
    if (lost_in_fork)
        return "CUDA cannot be used in the child of a process that had started it";
    pthread_once(&once[library], openers[library]);
    return libraries[library].reason[0] ? libraries[library].reason : NULL;
}

bool nvidia_require(Library library) {
    const char *reason = nvidia_open(library);
    return !reason || FAIL_FALSE(CT_ERR_DEVICE, "%s", reason);
}

bool nvidia_ran_out(Library library, unsigned status) {
    static const unsigned out_of_memory[LIBRARIES] = {
        NV_CUDA_ERROR_OUT_OF_MEMORY, NV_NVRTC_ERROR_OUT_OF_MEMORY, NV_CUBLAS_STATUS_ALLOC_FAILED,
        NV_CUSOLVER_STATUS_ALLOC_FAILED};
    return status == out_of_memory[library];
}

bool nvidia_check(Library library, const char *call, unsigned status) {
    return status == 0 || FAIL_FALSE(nvidia_ran_out(library, status) ? CT_ERR_MEMORY : CT_ERR_DEVICE,
                                     "%s failed with status %u: %s", call, status,
                                     libraries[library].describe ? libraries[library].describe(status)
                                                                 : "see its documentation");
}
