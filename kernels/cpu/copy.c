#include "kernels/cpu/cpu.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/tiles.h"

static void copy_task(void *job, int64_t task, void *scratch) {
    const Tiles *tiles = job;
    for (int64_t index = task * tiles->per_task; index < tiles_task_end(tiles, task); index++) {
        Tile tile;
        tiles_locate(tiles, index, &tile);
        copy_block(tile.at[0], tile.at[1], tile.rows, tile.columns);
    }
}

void cpu_copy_tensor(Tensor *to, Tensor *from) {
    if (to->numel < GRAIN && to->row_major && from->row_major &&
        (from->numel == to->numel || from->numel == 1)) {
        copy_block(dense_matrix(data_of(to), to->dtype, 0),
                   (Matrix){data_of(from), from->dtype, 0, from->numel > 1}, 1, to->numel);
        return;
    }
    Tiles tiles;
    tiles_plan(&tiles, (const Tensor *[]){to, from}, 2, 0);
    parallel_for(tiles.tasks, 0, copy_task, &tiles);
}

ct_status cpu_copy(const Launch *launch) {
    cpu_copy_tensor(launch->out, launch->in[0]);
    return CT_OK;
}
