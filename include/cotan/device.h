/* Devices, threads, memory, and the choice of CPU kernels. */
#ifndef COTAN_DEVICE_H
#define COTAN_DEVICE_H

#include <cotan/types.h>

CT_BEGIN_API

CT_MUST_USE ct_status ct_set_device(ct_device device); /* where this thread creates tensors */
ct_device ct_current_device(void);
/* "cpu", "meta", "cuda" or "cuda:1". Any other name gives CT_NO_DEVICE, and an error that ct_set_device
 * keeps. */
ct_device ct_device_named(const char *name);

/* The GPUs that can be used. It is 0 without a driver, and ct_set_device then gives the reason. */
int ct_cuda_count(void);
/* Ops on a GPU return before they have run. This waits for them all, and reports a bad index or an integer
 * fault that one of them met. So does every copy to or from the device. */
CT_MUST_USE ct_status ct_synchronize(ct_device device);
/* Lets f32 matrix products on GPUs round their operands to TF32, which has 10 bits of fraction and is much
 * faster. For the whole process, and off by default. Returns the previous setting. */
bool ct_set_tf32(bool allowed);

/* CPU threads for the whole process, from 1 to 256. The default is the number of CPUs that the process may
 * use. Results do not depend on it. */
ct_status ct_set_threads(int count);
int ct_threads(void);

/* Bytes are those of tensor data. Except on a GPU, one-element tensors live in their headers and count none.
 */
typedef struct {
    size_t live_bytes, peak_bytes, cached_bytes, live_tensors;
} ct_memory;
ct_memory ct_memory_of(ct_device device);
ct_status ct_reset_peak_memory(ct_device device); /* the peak starts again from the live bytes */
ct_status ct_trim_memory(ct_device device);       /* returns the cached bytes to the system */

/* The kernels in use. By default they are the fastest that the CPU's features allow. */
typedef struct {
    const char *instruction_set; /* "baseline", "avx2" or "avx512" */
    const char *blis_context;    /* such as "haswell" or "skx" */
} ct_cpu_kernels;
ct_cpu_kernels ct_cpu_kernels_in_use(void);

/* These force a choice for the whole process, and NULL restores the default. Call them while no op runs.
 * A name that this CPU cannot run is CT_ERR_DEVICE. */
CT_MUST_USE ct_status ct_set_instruction_set(const char *name);
CT_MUST_USE ct_status ct_set_blis_context(const char *name);
/* The names that this build knows, whether or not this CPU can run them. NULL past the last. */
const char *ct_instruction_set_name(int index);
const char *ct_blis_context_name(int index);

CT_END_API

#endif
