/* One step of KERNEL_RECURRENT, with a thread for each unit of each row. KIND is the cell, and OPTION says
 * backward. */
#include "cuda/kernels/vocabulary.cuh"

#include "kernels/cells.h"

KERNEL(CellParameters) {
    Sequence s = p->sequence;
    s.cell = (Cell)KIND;
    int64_t row = thread_number(), unit = take_digit(&row, s.width);
    if (row >= s.batch)
        return;
    CellPlace at = cell_place(&s, p->step, row, unit, 1);
    if (OPTION)
        cell_backward(&s, at);
    else
        cell_forward(&s, at, (const Element *)p->recurrent + row * gates_of(s.cell) * s.width + unit,
                     s.width);
}
