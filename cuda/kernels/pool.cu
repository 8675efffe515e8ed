/* KERNEL_POOL, with a thread for each element of the result. OPTION says that there are choices. */
#include "cuda/kernels/vocabulary.cuh"

#include "kernels/pooling.h"

KERNEL(PoolParameters) {
    const WindowAxis *axes = p->pooling.args.axes;
    PoolPixel at = {thread_number()};
    if (at.image >= p->threads)
        return;
    int64_t channel = take_digit(&at.image, p->pooling.channels);
    at.column = take_digit(&at.image, KIND == POOL_SPREAD ? axes[1].size : axes[1].windows);
    at.row = take_digit(&at.image, KIND == POOL_SPREAD ? axes[0].size : axes[0].windows);
    at.rows = KIND == POOL_SPREAD ? windows_around(&axes[0], at.row) : taps_inside(&axes[0], at.row);
    at.columns = KIND == POOL_SPREAD ? windows_around(&axes[1], at.column) : taps_inside(&axes[1], at.column);
    pool_pixel(&p->pooling, (PoolKind)KIND, OPTION, &at, channel, 1);
}
