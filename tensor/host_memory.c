/* Where the host's pool gets its buffers. */
#include "tensor/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { HUGE_PAGE = 2 << 20 };

static ct_status allocate(Pool *pool, size_t bytes, void **buffer) {
    if (posix_memalign(buffer, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, bytes))
        return CT_ERR_MEMORY;
    if (bytes >= HUGE_PAGE)
        madvise(*buffer, bytes, MADV_HUGEPAGE);
    return CT_OK;
}

static void release(Pool *pool, void *buffer) {
    free(buffer);
}

static Bin bins[POOL_BINS];

Pool host_pool = {allocate, release, "this machine", SIZE_MAX / 4, SIZE_MAX / 4, .fineness = 2, .bins = bins};

/* Early, for the sake of a statically linked program's constructors. */
__attribute__((constructor(101))) static void measure_machine(void) {
    struct sysinfo machine;
    if (sysinfo(&machine) != 0)
        return;
    host_pool.total_bytes = (machine.totalram + machine.totalswap) * machine.mem_unit;
    host_pool.most_pooled_bytes = host_pool.total_bytes / 2;
}
