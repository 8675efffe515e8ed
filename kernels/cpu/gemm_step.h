/* One stretch of the inner dim, for one block of a product. */
#pragma once

#include "kernels/cpu/isa.h"

enum { PACKED_A_ROWS = 48 };

typedef struct {
    enum { BY_TILES, BY_PAIRS, BY_DOTS, BY_BLIS } kernel;
    const GemmLoops *loops;
    bool pack_a, pack_b;
    size_t packed_b_bytes; /* at the start of the scratch; PACKED_A_ROWS rows of a follow */
} GemmMethod;

/* c = a x b + addend */
typedef struct {
    int64_t m, n, k;
    Matrix a, b, c, addend;
    bool has_addend;
} GemmStep;

GemmStep step_part(GemmStep step, int64_t row, int64_t rows, int64_t column, int64_t columns);
void run_gemm_step(const GemmMethod *method, GemmStep *step, char *scratch);
