/* Compiles only if cotan's declarations agree with NVIDIA's headers. */
#include "cuda/abi.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#define NVIDIA_CALL(library, name, ...) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), unsigned(__VA_ARGS__)), #name);
#include "cuda/nvidia.def"

#define SAME_NUMBER(name, value) _Static_assert((int)(name) == (value), #name);
NVIDIA_CONSTANTS(SAME_NUMBER)

_Static_assert(__builtin_types_compatible_p(__typeof__(nvrtcGetErrorString), const char *(unsigned)),
               "NVRTC's errors");
_Static_assert(__builtin_types_compatible_p(__typeof__(cublasGetStatusString), const char *(unsigned)),
               "cuBLAS's errors");

/* A name that the headers redefine would be an older version of its function. */
#define TEXT_OF(name) #name
#define NVIDIA_CALL(library, name, ...) _Static_assert(sizeof #name == sizeof TEXT_OF(name), #name);
#include "cuda/nvidia.def"

int main(void) {
    return 0;
}
