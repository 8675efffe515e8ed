/* One FORMULA of pointwise.def. Operand 0 is the result, and each Role has the one after its own number. */
#include "cuda/kernels/vocabulary.cuh"

INLINE Value guard(Value x, bool bad, Fault fault, Fault *found) {
    *found = bad ? fault : *found;
    return bad ? 1 : x;
}
#define nonzero(x) guard(x, (x) == 0, DIVISION_BY_ZERO, fault)
#define nonnegative(x) guard(x, (x) < 0, NEGATIVE_POWER, fault)

INLINE Value formula(Value a, Value b, Value c, Value y, Value g, Fault *fault) {
    return FORMULA;
}

KERNEL(MapParameters) {
    Run run = run_at(&p->sweep, thread_number(), WIDTH);
    if (run.count == 0)
        return;
    Packet in[ROLE_COUNT], out;
    EACH (role, ROLE_COUNT) {
        if (dtype_of(1 + role))
            in[role] = load_mapped(p, &run, 1 + role);
    }
    Fault fault = NO_FAULT;
    EACH (i, WIDTH) {
        Value of[ROLE_COUNT];
        EACH (role, ROLE_COUNT)
            of[role] = dtype_of(1 + role) ? get(&in[role], 1 + role, i) : 0;
        set(&out, 0, i, formula(of[ROLE_A], of[ROLE_B], of[ROLE_C], of[ROLE_Y], of[ROLE_G], &fault));
    }
    if (fault)
        raise_fault(p->alarm, fault, 0, 0);
    store_mapped(p, &run, 0, &out);
}
