#include "kernels/cpu/loops/variant.h"

extern const TypedLoops PER_ISA(loops_f32), PER_ISA(loops_f64), PER_ISA(loops_i64), PER_ISA(loops_u64);

const Isa PER_ISA(isa) = {
    .convert = &PER_ISA(convert),
    .move = PER_ISA(move),
    .philox = PER_ISA(philox),
    .typed = {[CT_F32] = &PER_ISA(loops_f32),
              [CT_F64] = &PER_ISA(loops_f64),
              [CT_I64] = &PER_ISA(loops_i64),
              [CT_U64] = &PER_ISA(loops_u64)},
};
