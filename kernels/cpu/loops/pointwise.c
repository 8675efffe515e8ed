/* One contiguous loop for each formula of pointwise.def. */
#if defined(ELEMENT_F32) && defined(__AVX2__)
#define HAS_BF16_LOOPS 1
#include "kernels/cpu/loops/bf16.h"
#else
#define HAS_BF16_LOOPS 0
#endif

#include "kernels/cpu/loops/log_gamma.h"

#include "kernels/formulas.h"

/* Where `bad` holds, notes the fault and gives a harmless stand-in. */
INLINE Value guard(Value x, Mask bad, Fault fault, Mask *faults) {
    *faults |= bad & (ElementBits)fault;
    return where(bad, 1, x);
}
#define nonzero(x) guard(x, (x) == 0, DIVISION_BY_ZERO, faults)
#define nonnegative(x) guard(x, (x) < 0, NEGATIVE_POWER, faults)
#define NONE 0

typedef Value Formula(Value a, Value b, Value c, Value y, Value g, Mask *faults);

/* The compiler drops the loads of the values that a formula does not name. */
INLINE Fault apply(Formula *formula, Element *out, const void *const *in, int64_t count) {
    const Element *a = in[ROLE_A], *b = in[ROLE_B], *c = in[ROLE_C], *y = in[ROLE_Y], *g = in[ROLE_G];
    Mask faults = {0};
    for (int64_t i = 0; i < count; i += LANES)
        store(out + i, formula(load(a + i), load(b + i), load(c + i), load(y + i), load(g + i), &faults));
    ElementBits fault = NO_FAULT;
    for (int lane = 0; lane < LANES; lane++)
        fault |= faults[lane];
    return (Fault)fault;
}

#define LOOP(name, expression)                                                               \
    INLINE Value name##_formula(Value a, Value b, Value c, Value y, Value g, Mask *faults) { \
        return constant(expression);                                                         \
    }                                                                                        \
    static Fault name(void *out, const void *const *in, int64_t count) {                     \
        return apply(name##_formula, out, in, count);                                        \
    }

INLINE double apply_to_scalars(Formula *formula, const double *in) {
    Mask faults = {0};
    return (double)formula(constant(K(in[ROLE_A])), constant(K(in[ROLE_B])), constant(K(in[ROLE_C])),
                           constant(K(in[ROLE_Y])), constant(K(in[ROLE_G])), &faults)[0];
}

#if HAS_BF16_LOOPS
INLINE Value load_either(const void *const *in, Role role, unsigned narrow, int64_t i) {
    return narrow >> role & 1 ? (Value)widened_bf16((const uint16_t *)in[role] + i)
                              : load((const Element *)in[role] + i);
}

INLINE void apply_to_bf16(Formula *formula, void *out, const void *const *given, unsigned narrow,
                          int64_t count) {
    const void *const in[] = {given[ROLE_A], given[ROLE_B], given[ROLE_C], given[ROLE_Y], given[ROLE_G]};
    Mask faults = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        const Value result = formula(load_either(in, ROLE_A, narrow, i), load_either(in, ROLE_B, narrow, i),
                                     load_either(in, ROLE_C, narrow, i), load_either(in, ROLE_Y, narrow, i),
                                     load_either(in, ROLE_G, narrow, i), &faults);
        if (narrow >> ROLE_COUNT) {
            const Shorts halves = high_halves(rounded_to_bf16(result), (Words){0});
            memcpy((uint16_t *)out + i, &halves, sizeof halves / 2);
        } else {
            store((Element *)out + i, result);
        }
    }
}

#define BF16_LOOP(name)                                                                         \
    static void name##_bf16(void *out, const void *const *in, unsigned narrow, int64_t count) { \
        apply_to_bf16(name##_formula, out, in, narrow, count);                                  \
    }
#else
#define BF16_LOOP(name)
#endif

#define FLOAT_LOOPS(name, expression)                \
    LOOP(name, expression)                           \
    BF16_LOOP(name)                                  \
    static double name##_scalar(const double *in) {  \
        return apply_to_scalars(name##_formula, in); \
    }

#if INTEGER_VALUES
#define POINTWISE(name, arity, typing, floats, integers, ...) LOOP(name##_value, integers)
#else
#define POINTWISE(name, arity, typing, floats, integers, by_a, by_b, by_c) \
    FLOAT_LOOPS(name##_value, floats)                                      \
    FLOAT_LOOPS(name##_by_a, by_a) FLOAT_LOOPS(name##_by_b, by_b) FLOAT_LOOPS(name##_by_c, by_c)
#endif
#include "kernels/pointwise.def"

/* Every element passes through a whole vector, so that its result does not depend on its position. */
static Fault run_short(PointwiseLoop *loop, Element *out, const void *const *in, int64_t count) {
    Value padded[ROLE_COUNT], result;
    const void *pointers[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++) {
        const Element *values = in[role];
        padded[role] = constant(values[0]);
        for (int64_t lane = 1; lane < count; lane++)
            padded[role][lane] = values[lane];
        pointers[role] = &padded[role];
    }
    Fault fault = loop(&result, pointers, LANES);
    out[0] = result[0];
    for (int64_t lane = 1; lane < count; lane++)
        out[lane] = result[lane];
    return fault;
}

static Fault run(PointwiseLoop *loop, void *out, const void *const *in, int64_t count) {
    if (count < LANES)
        return run_short(loop, out, in, count);
    if (count % LANES == 0)
        return loop(out, in, count);
    /* The last vector overlaps the one before it. It is computed first, in case out is also an input. */
    const void *last_in[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++)
        last_in[role] = (const Element *)in[role] + count - LANES;
    Value last;
    Fault fault = loop(&last, last_in, LANES);
    fault |= loop(out, in, count / LANES * LANES);
    store((Element *)out + count - LANES, last);
    return fault;
}

const PointwiseLoops PER_TYPE(pointwise) = {
    .run = run,
    .whole_vectors =
        {
#if INTEGER_VALUES
#define POINTWISE(name, ...) {name##_value},
#else
#define POINTWISE(name, ...) {name##_value, name##_by_a, name##_by_b, name##_by_c},
#endif
#include "kernels/pointwise.def"
        },
#if !INTEGER_VALUES
    .scalars =
        {
#define POINTWISE(name, ...) \
    {name##_value_scalar, name##_by_a_scalar, name##_by_b_scalar, name##_by_c_scalar},
#include "kernels/pointwise.def"
        },
#endif
#if HAS_BF16_LOOPS
    .on_bf16 =
        {
#define POINTWISE(name, ...) {name##_value_bf16, name##_by_a_bf16, name##_by_b_bf16, name##_by_c_bf16},
#include "kernels/pointwise.def"
        },
#endif
};
