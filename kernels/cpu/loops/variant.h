/* Names the variant being compiled. The build defines ISA. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/cpu/loops/element.h"

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define PER_ISA(name) JOIN(name, ISA)
#define PER_TYPE(name) PER_ISA(JOIN(name, TYPE_NAME))

extern const ConvertTable PER_ISA(convert);
Move PER_ISA(move);
PhiloxLoop PER_ISA(philox);

#ifdef TYPE_NAME
extern const PointwiseLoops PER_TYPE(pointwise);
extern const FoldLoops PER_TYPE(fold);
extern const LineLoops PER_TYPE(scans), PER_TYPE(orders), PER_TYPE(float_lines);
extern const GemmLoops PER_TYPE(gemm);
extern const RandomLoops PER_TYPE(random);
UpdateLoop PER_TYPE(update);
void PER_TYPE(pool)(const Pooling *pooling, int64_t image, int64_t row, const Span *column_spans);
void PER_TYPE(triangle)(Matrix lower, int64_t size, bool is_unit, bool inverts, Matrix b, int64_t count);
void PER_TYPE(small_solve)(const void *factors, const int *pivots, int64_t n, bool transposes, void *b,
                           int64_t count);
void PER_TYPE(symmetric)(Matrix matrix, int64_t size, bool is_upper, int64_t first, int64_t end,
                         const void *x, void *y);
void PER_TYPE(norm)(const NormRows *rows);
void PER_TYPE(scores)(const ScoreRows *p);
void PER_TYPE(cells)(const Sequence *sequence, int64_t step, Span rows, Span units, const void *recurrent);
#endif
