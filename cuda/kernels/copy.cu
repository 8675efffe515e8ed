/* KERNEL_COPY and, with OPTION set, KERNEL_ASSIGN. */
#include "cuda/kernels/packet.cuh"

KERNEL(MapParameters) {
    Run run = run_at(&p->sweep, thread_number(), WIDTH);
    if (run.count == 0 || (OPTION && p->alarm.report->fault))
        return;
    Packet in = load_mapped(p, &run, 1), out = in;
    if (dtype_of(0) != dtype_of(1))
        EACH (i, WIDTH)
            write_number(&out, i, dtype_of(0), read_number(&in, i, dtype_of(1)), dtype_of(1));
    store_mapped(p, &run, 0, &out);
}
