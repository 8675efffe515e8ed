/* Times matrix products, and compares them with the rate of the machine's multiply-add units. */
#include "timing.h"

#include <cotan/cotan.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { CHAINS = 12, ITERATIONS = 1 << 21, MOST_THREADS = 256 };

/* Enough independent chains to fill every unit. The factors come through memory, so that nothing folds. */
#define PEAK_LOOP(name, bytes, attributes)                                      \
    attributes static void *name(void *factors) {                               \
        typedef float Vector __attribute__((vector_size(bytes), aligned(4)));   \
        Vector factor = *(volatile Vector *)factors, chains[CHAINS];            \
        for (int i = 0; i < CHAINS; i++)                                        \
            chains[i] = factor + (float)i;                                      \
        for (int n = 0; n < ITERATIONS; n++)                                    \
            for (int i = 0; i < CHAINS; i++)                                    \
                chains[i] = chains[i] * factor + factor;                        \
        for (int i = 1; i < CHAINS; i++)                                        \
            chains[0] += chains[i];                                             \
        return chains[0][0] + chains[0][(bytes) / 4 - 1] == 0 ? NULL : factors; \
    }
PEAK_LOOP(baseline_loop, 16, )
#if defined(__x86_64__)
PEAK_LOOP(avx2_loop, 32, __attribute__((target("avx2,fma"))))
PEAK_LOOP(avx512_loop, 64, __attribute__((target("avx512f"))))
#endif

static const struct PeakLoop {
    const char *instruction_set;
    int lanes;
    void *(*run)(void *factors);
} peak_loops[] = {
    {"baseline", 4, baseline_loop},
#if defined(__x86_64__)
    {"avx2", 8, avx2_loop},
    {"avx512", 16, avx512_loop},
#endif
};

/* The best of several tries, in f32 GFLOP/s over all threads. */
static double measure_peak(void) {
    const struct PeakLoop *loop = peak_loops;
    while (strcmp(loop->instruction_set, ct_cpu_kernels_in_use().instruction_set) != 0)
        loop++;
    float factors[16];
    for (int i = 0; i < 16; i++)
        factors[i] = 0.5F;
    double best = 0;
    for (int attempt = 0; attempt < 50; attempt++) {
        pthread_t threads[MOST_THREADS];
        int started = 0;
        double start = seconds_now();
        while (started < ct_threads() - 1 && pthread_create(&threads[started], NULL, loop->run, factors) == 0)
            started++;
        void *(*volatile run)(void *) = loop->run;
        run(factors);
        for (int i = 0; i < started; i++)
            pthread_join(threads[i], NULL);
        double rate = 2e-9 * (started + 1) * loop->lanes * CHAINS * ITERATIONS / (seconds_now() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

static void multiply(void *operands) {
    ct_release(ct_matmul(((ct_tensor *)operands)[0], ((ct_tensor *)operands)[1]));
}

static ct_tensor operand(int64_t rows, int64_t columns, bool transposed, ct_dtype dtype) {
    return transposed ? ct_transpose(ct_randn(CT_DIMS(columns, rows), dtype), 0, 1)
                      : ct_randn(CT_DIMS(rows, columns), dtype);
}

/* MxNxK, and then perhaps "tn", "nt" or "tt" for transposed operands. */
static bool measure(const char *shape, ct_dtype dtype, double peak) {
    CT_SCOPED;
    int64_t sizes[3];
    char *rest = (char *)shape;
    for (int i = 0; i < 3; i++)
        if ((sizes[i] = strtoll(rest + (i > 0 && *rest == 'x'), &rest, 10)) < 1)
            return false;
    ct_tensor operands[] = {operand(sizes[0], sizes[2], rest[0] == 't', dtype),
                            operand(sizes[2], sizes[1], rest[0] && rest[1] == 't', dtype)};
    double microseconds = median_microseconds(multiply, operands, 0.05);
    double rate = 2e-3 * (double)sizes[0] * (double)sizes[1] * (double)sizes[2] / microseconds;
    printf("%-20s %s %12.1f us %7.1f GFLOP/s %4.0f%% of peak\n", shape, ct_dtype_name(dtype), microseconds,
           rate, 100 * rate / peak);
    return true;
}

int main(int argc, char **argv) {
    static const char *const defaults[] = {"1024x1024x1024", "2048x2048x2048", "4096x4096x4096",
                                           "3001x1999x2503tt"};
    const char *const *shapes = argc > 1 ? (const char *const *)argv + 1 : defaults;
    int count = argc > 1 ? argc - 1 : (int)(sizeof defaults / sizeof *defaults);
    double peak = measure_peak();
    ct_cpu_kernels kernels = ct_cpu_kernels_in_use();
    printf("%s, BLIS %s, %d threads: peak %.0f GFLOP/s in f32, half that in f64\n", kernels.instruction_set,
           kernels.blis_context, ct_threads(), peak);
    for (int i = 0; i < count; i++) {
        if (!measure(shapes[i], CT_F32, peak) || !measure(shapes[i], CT_F64, peak / 2)) {
            fputs("usage: products [MxNxK[tn|nt|tt]...]\n", stderr);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
