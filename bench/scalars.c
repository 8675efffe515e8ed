/* Times an op on 0-d tensors, with its share of the backward pass and of freeing the tape. */
#include "timing.h"

#include <cotan/cotan.h>
#include <sys/resource.h>

enum { OPS = 1000 };

typedef struct {
    const char *name;
    ct_tensor (*next)(ct_tensor y, ct_tensor w);
    ct_tensor w;
    int ops;
} Chain;

static ct_tensor by_constant(ct_tensor y, ct_tensor w) {
    return ct_mul(y, ct_float(1.001));
}

static ct_tensor sine(ct_tensor y, ct_tensor w) {
    return ct_sin(y);
}

static ct_tensor hyperbolic_tangent(ct_tensor y, ct_tensor w) {
    return ct_tanh(y);
}

static void step(void *context) {
    const Chain *chain = context;
    CT_SCOPED;
    ct_tensor y = chain->w;
    for (int i = 0; i < chain->ops; i++)
        y = chain->next(y, chain->w);
    if (ct_backward(y) == CT_OK)
        ct_zero_grad(chain->w);
}

static void report(void) {
    Chain chains[] = {{"y + w", ct_add}, {"y * w", ct_mul},
                      {"y / w", ct_div}, {"y * ct_float(c)", by_constant},
                      {"sin(y)", sine},  {"tanh(y)", hyperbolic_tangent}};
    printf("%-18s %6s %6s\n", "", "f32", "f64");
    for (Chain *chain = chains; chain < chains + sizeof chains / sizeof *chains; chain++) {
        printf("%-18s", chain->name);
        for (ct_dtype dtype = CT_F32; dtype <= CT_F64; dtype++) {
            chain->ops = OPS;
            chain->w = ct_variable(ct_cast(ct_float(1.001), dtype));
            printf(" %6.0f", median_microseconds(step, chain, 0.05) * 1000 / OPS);
        }
        putchar('\n');
    }
}

/* One pass each, so the time includes getting the memory from the system. */
static void report_growth(void) {
    puts("On a long tape of y * w in f64:\n       ops   ns/op  bytes/op");
    Chain chain = {"", ct_mul, ct_variable(ct_float(1))};
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (chain.ops = 100000; chain.ops <= 10000000; chain.ops *= 10) {
        const double start = seconds_now();
        step(&chain);
        getrusage(RUSAGE_SELF, &after);
        printf("%10d %7.0f %9.0f\n", chain.ops, (seconds_now() - start) * 1e9 / chain.ops,
               (double)(after.ru_maxrss - before.ru_maxrss) * 1024 / chain.ops);
    }
}

int main(void) {
    puts("Nanoseconds for an op with its backward; the target is 150.\nIn a process with one thread:");
    report();
    ct_release(ct_ones(CT_DIMS(1 << 20), CT_F32));
    puts("After a large op has started threads, so that reference counts are atomic:");
    report();
    report_growth();
    return 0;
}
