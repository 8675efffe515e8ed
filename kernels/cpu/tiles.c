#include "kernels/cpu/tiles.h"

#include "kernels/cpu/parallel.h"

enum { TRANSPOSED_ROWS = 64, TASKS_WANTED = 256 };

void tiles_plan(Tiles *tiles, const Tensor *const *tensors, int count, int64_t element_size) {
    Plan *plan = &tiles->plan;
    plan_over(plan, tensors[0], ALL_DIMS, tensors, count);
    bool transposed = plan_face_transposed(plan);
    int64_t least_rows = transposed ? min64(plan->levels[1].size, TRANSPOSED_ROWS) : 1;
    int64_t tile_elements =
        element_size ? (transposed ? TRANSPOSED_TILE_BYTES : TILE_BYTES) / element_size : GRAIN / 2;
    tiles->columns = min64(plan->levels[0].size, tile_elements / least_rows);
    tiles->rows = min64(plan->levels[1].size, tile_elements / tiles->columns);
    tiles->across = ceil_div(plan->levels[0].size, tiles->columns);
    tiles->down = ceil_div(plan->levels[1].size, tiles->rows);
    tiles->count = tiles->across * tiles->down * plan_count(plan, 2);
    int64_t tasks = max64(1, min64(tensors[0]->numel / GRAIN, TASKS_WANTED));
    tiles->per_task = ceil_div(tiles->count, tasks);
    tiles->tasks = ceil_div(tiles->count, tiles->per_task);
    for (int i = 0; i < count; i++)
        tiles->origins[i] = (Matrix){data_of(tensors[i]), tensors[i]->dtype, plan->levels[1].strides[i],
                                     plan->levels[0].strides[i]};
}

void tiles_locate(const Tiles *tiles, int64_t index, Tile *tile) {
    const Plan *plan = &tiles->plan;
    int64_t strip = index < tiles->across ? 0 : index / tiles->across, offsets[PLAN_OPERANDS];
    int64_t sheet = strip < tiles->down ? 0 : strip / tiles->down;
    int64_t row = (strip - sheet * tiles->down) * tiles->rows,
            column = (index - strip * tiles->across) * tiles->columns;
    plan_offsets(plan, 2, sheet, offsets);
    tile->rows = min64(tiles->rows, plan->levels[1].size - row);
    tile->columns = min64(tiles->columns, plan->levels[0].size - column);
    for (int i = 0; i < plan->operands; i++)
        tile->at[i] = matrix_at(matrix_moved(tiles->origins[i], offsets[i]), row, column);
}
