/* Compares a GPU's large ops with the driver's copy, and its large products with a direct cuBLAS call. */
#include "cuda/abi.h"
#include "timing.h"

#include <cotan/cotan.h>
#include <dlfcn.h>
#include <stdlib.h>

#define NVIDIA_CALL(library, name, ...) unsigned name(__VA_ARGS__);
#include "cuda/nvidia.def"

#define BANDWIDTH_TARGET 0.85
#define PRODUCT_TARGET 0.95
#define SECONDS 0.03

static void *driver, *cublas;
static Stream stream;
static Blas blas;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "error: %s failed. %s\n", what, ct_error());
    exit(EXIT_FAILURE);
}

static void *find(void *library, const char *name) {
    void *function = library ? dlsym(library, name) : NULL;
    require(function, name);
    return function;
}

#define DIRECT(library, name, ...)                      \
    do {                                                \
        static __typeof__(name) *function;              \
        if (!function)                                  \
            *(void **)&function = find(library, #name); \
        require(function(__VA_ARGS__) == 0, #name);     \
    } while (0)

static void start_direct_calls(void) {
    Context context;
    int device, version;
    char file[32];
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    DIRECT(driver, cuDeviceGet, &device, 0);
    DIRECT(driver, cuDevicePrimaryCtxRetain, &context, device);
    DIRECT(driver, cuCtxPushCurrent_v2, context);
    DIRECT(driver, cuStreamCreate, &stream, NV_CU_STREAM_DEFAULT);
    DIRECT(driver, cuDriverGetVersion, &version);
    for (int major = version / 1000; !cublas && major > 0; major--) {
        snprintf(file, sizeof file, "libcublas.so.%d", major);
        cublas = dlopen(file, RTLD_NOW);
    }
    DIRECT(cublas, cublasCreate_v2, &blas);
    DIRECT(cublas, cublasSetStream_v2, blas, stream);
    DIRECT(cublas, cublasSetMathMode, blas, NV_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

/* The name, how many passes over a matrix it needs at least, and the op. */
#define EACH_OP(X)                                         \
    X(add, 3, ct_add(a, b))                                \
    X(scale, 2, ct_mul(a, ct_float(2)))                    \
    X(add_row, 2, ct_add(a, ct_select(b, 0, 0)))           \
    X(add_transposed, 3, ct_add(a, ct_transpose(b, 0, 1))) \
    X(exp, 2, ct_exp(a))                                   \
    X(gelu, 2, ct_gelu(a))                                 \
    X(sum, 1, ct_sum(a))                                   \
    X(sum_rows, 1, ct_sum_dims(a, CT_DIMS(1), false))      \
    X(sum_columns, 1, ct_sum_dims(a, CT_DIMS(0), false))   \
    X(max, 1, ct_max(a))                                   \
    X(argmax_rows, 1, ct_argmax(a, 1, false))              \
    X(softmax_rows, 2, ct_softmax(a, 1))

#define STEP(name, passes, call)                                                                          \
    static void name##_step(void *operands) {                                                             \
        CT_SCOPED;                                                                                        \
        __attribute__((unused)) ct_tensor a = ((ct_tensor *)operands)[0], b = ((ct_tensor *)operands)[1]; \
        require(call, #name);                                                                             \
    }
EACH_OP(STEP)
STEP(matmul, 0, ct_matmul(a, b))

static size_t bytes_of(ct_tensor t) {
    return (size_t)ct_numel(t) * ct_dtype_size(ct_dtype_of(t));
}

static void direct_copy(void *context) {
    const ct_tensor *operands = context;
    DIRECT(driver, cuMemcpyDtoDAsync_v2, (Address)ct_device_data(operands[2]),
           (Address)ct_device_data(operands[0]), bytes_of(operands[0]), stream);
}

static void direct_product(void *context) {
    const ct_tensor *operands = context;
    ct_dtype dtype = ct_dtype_of(operands[0]);
    unsigned type = dtype == CT_F64 ? NV_CUDA_R_64F : dtype == CT_F32 ? NV_CUDA_R_32F : NV_CUDA_R_16BF;
    const void *one = dtype == CT_F64 ? (void *)&(double){1} : &(float){1};
    int64_t n = ct_size(operands[0], 0);
    DIRECT(cublas, cublasGemmEx_64, blas, NV_CUBLAS_OP_N, NV_CUBLAS_OP_N, n, n, n, one,
           ct_device_data(operands[1]), type, n, ct_device_data(operands[0]), type, n, &(double){0},
           ct_device_data(operands[2]), type, n,
           dtype == CT_F64 ? NV_CUBLAS_COMPUTE_64F : NV_CUBLAS_COMPUTE_32F, NV_CUBLAS_GEMM_DEFAULT);
}

static void report(const char *name, ct_tensor a, double rate, const char *unit, double share,
                   double target) {
    printf("%-16s %-5s %6lld %9.1f %-8s %4.0f%% %s\n", name, ct_dtype_name(ct_dtype_of(a)),
           (long long)ct_size(a, 0), rate, unit, 100 * share, share >= target ? "met" : "SHORT");
}

static void measure_ops(ct_tensor *operands) {
#define ENTRY(name, passes, call) {#name, passes, name##_step},
    static const struct {
        const char *name;
        int passes;
        void (*step)(void *operands);
    } ops[] = {EACH_OP(ENTRY)};
    double bytes = (double)bytes_of(operands[0]),
           copying = 2e-3 * bytes / median_microseconds(direct_copy, operands, SECONDS);
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) {
        double rate = 1e-3 * ops[i].passes * bytes / median_microseconds(ops[i].step, operands, SECONDS);
        report(ops[i].name, operands[0], rate, "GB/s", rate / copying, BANDWIDTH_TARGET);
    }
}

static void measure_product(ct_tensor *operands) {
    double n = (double)ct_size(operands[0], 0),
           direct = median_microseconds(direct_product, operands, SECONDS);
    double own = median_microseconds(matmul_step, operands, SECONDS);
    report("matmul", operands[0], 2e-6 * n * n * n / own, "TFLOP/s", direct / own, PRODUCT_TARGET);
}

static void measure(void (*how)(ct_tensor *operands), int64_t side, ct_dtype dtype) {
    CT_SCOPED;
    ct_dims shape = CT_DIMS(side, side);
    ct_tensor operands[] = {ct_randn(shape, dtype), ct_randn(shape, dtype), ct_empty(shape, dtype)};
    require(operands[0] && operands[1] && operands[2], "making the operands");
    how(operands);
}

int main(int argc, char **argv) {
    int64_t side = argc > 1 ? strtoll(argv[1], NULL, 10) : 16384;
    if (side < 4) {
        fputs("usage: gpu [SIDE]\nTimes ops on square matrices of this side, and products of half of it.\n",
              stderr);
        return EXIT_FAILURE;
    }
    require(ct_set_device(CT_CUDA(0)) == CT_OK, "starting the GPU");
    start_direct_calls();
    for (ct_dtype dtype = CT_BF16; dtype <= CT_F64; dtype++) {
        measure(measure_ops, side, dtype);
        measure(measure_product, side / 2, dtype);
    }
    measure(measure_ops, side - 3, CT_F32);
    return EXIT_SUCCESS;
}
