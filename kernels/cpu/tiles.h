/* Cuts elementwise work into 2-D tiles that fit in L1, and the tiles into tasks, by shape alone. */
#pragma once

#include "kernels/cpu/block.h"

enum { TILE_BYTES = 4096 };

typedef struct {
    Plan plan;
    Matrix origins[PLAN_OPERANDS];
    int64_t rows, columns; /* of a whole tile */
    int64_t down, across, count;
    int64_t per_task, tasks;
} Tiles;

typedef struct {
    int64_t rows, columns;
    Matrix at[PLAN_OPERANDS];
} Tile;

/* The others broadcast to tensors[0], whose order in memory the tiles follow. */
void tiles_plan(Tiles *tiles, const Tensor *const *tensors, int count, int64_t tile_elements);
void tiles_locate(const Tiles *tiles, int64_t index, Tile *tile);

static inline int64_t tiles_task_end(const Tiles *tiles, int64_t task) {
    return min64(tiles->count, (task + 1) * tiles->per_task);
}
